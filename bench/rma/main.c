// A benchmark of one-sided communication in plain MPI, which is not linked with plumb.
//
//   mpiexec -n 2 rma-bench [--packets FILE] FLAVOR SECONDS
//   CASE[:BYTES[:ORIGIN_OFFSET:TARGET_OFFSET]]...
//
// Prints "started", and then for each case "figure CASE VALUE", "wrong CASE" or "unsupported CASE".
// It ends with "hung" if a case takes far more than its SECONDS. With --packets, the figure of a
// timed case is by how much one iteration raises the number in FILE.

#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "trial.h"

static const char* const kFlavorNames[] = {"allocated", "created",        "alloc-mem",
                                           "dynamic",   "dynamic-malloc", "shared"};

// Every rank has this watchdog, so that none outlives a job that hangs.
static void give_up(int signal_number) {
  static const char kLine[] = "hung\n";
  _exit(write(STDOUT_FILENO, kLine, sizeof kLine - 1) < 0 ? EXIT_FAILURE : signal_number);
}

static void arm_watchdog(double seconds, bool brief) {
  alarm((brief ? 3 : 8) + (unsigned)(40 * seconds));
}

static const struct BenchCase* find_case(const char* name, size_t length) {
  for (const struct BenchCase* const* list = kCaseLists; *list != NULL; ++list) {
    for (const struct BenchCase* each = *list; each->name != NULL; ++each) {
      if (strlen(each->name) == length && strncmp(each->name, name, length) == 0) return each;
    }
  }
  return NULL;
}

// Null if `text` is not a case.
static const struct BenchCase* parse_case(char* text, struct Trial* trial) {
  const size_t length = strcspn(text, ":");
  const struct BenchCase* which = find_case(text, length);
  if (which == NULL) return NULL;
  trial->bytes = which->bytes;
  size_t* const fields[] = {&trial->bytes, &trial->origin_offset, &trial->target_offset};
  char* rest = text + length;
  for (size_t i = 0; i < sizeof fields / sizeof fields[0] && *rest == ':'; ++i) {
    *fields[i] = strtoul(rest + 1, &rest, 10);
    if (*fields[i] > INT_MAX) return NULL;
  }
  const bool sized = trial->bytes == which->bytes || (which->any_size && trial->bytes > 0);
  return *rest == '\0' && sized ? which : NULL;
}

static bool parse_arguments(int argc, char** argv, struct Trial* common, bool* threads) {
  if (argc < 4) return false;
  while (strcmp(argv[1], kFlavorNames[common->flavor]) != 0) {
    if (common->flavor++ == kShared) return false;
  }
  common->seconds = strtod(argv[2], NULL);
  for (int i = 3; i < argc; ++i) {
    struct Trial trial = *common;
    const struct BenchCase* which = parse_case(argv[i], &trial);
    if (which == NULL) return false;
    *threads |= which->threads;
  }
  return common->seconds > 0 && common->seconds <= 3600;
}

int main(int argc, char** argv) {
  struct Trial common = {.flavor = kAllocated};
  bool threads = false;
  if (argc > 2 && strcmp(argv[1], "--packets") == 0) {
    common.counter = argv[2];
    argc -= 2;
    argv += 2;
  }
  if (!parse_arguments(argc, argv, &common, &threads)) {
    fputs(
        "usage: rma-bench [--packets FILE] "
        "allocated|created|alloc-mem|dynamic|dynamic-malloc|shared "
        "SECONDS CASE[:BYTES[:ORIGIN_OFFSET:TARGET_OFFSET]]...\n",
        stderr);
    return 2;
  }
  signal(SIGALRM, give_up);
  arm_watchdog(common.seconds, false);

  const int wanted = threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
  int provided;
  int rank;
  int ranks;
  MPI_Init_thread(NULL, NULL, wanted, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  if (ranks < 2 || provided < wanted) {
    fputs(ranks < 2 ? "rma-bench needs two ranks\n" : "this MPI has no threads\n", stderr);
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
  }
  if (rank == kOrigin) printf("started\n");
  fflush(stdout);

  for (int i = 3; i < argc; ++i) {
    struct Trial trial = common;
    double figure = 0;
    const struct BenchCase* which = parse_case(argv[i], &trial);
    arm_watchdog(common.seconds, which->brief && i > 3);  // The first window opens connections.
    const bool right = run_trial(which, &trial, &figure);
    if (rank != kOrigin) continue;
    if (trial.unsupported) {
      printf("unsupported %s\n", argv[i]);
    } else if (right) {
      printf("figure %s %.6g\n", argv[i], figure);
    } else {
      printf("wrong %s\n", argv[i]);
    }
    fflush(stdout);
  }
  arm_watchdog(common.seconds, false);
  MPI_Finalize();
  return 0;
}
