// An MPI program that makes no one-sided call: what overhead.py runs with and without the adapter.
// With no argument it only starts and ends. With one, two ranks play ping-pong for that many
// seconds.

#include <float.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { kBatch = 1000 };

static void send_and_wait(const double* ball, int peer) {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Isend(ball, 1, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void receive_and_wait(double* ball, int peer) {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Irecv(ball, 1, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

// The seconds of a round trip in the fastest batch.
static double ping_pong(int rank, double seconds) {
  const double end = MPI_Wtime() + seconds;
  double best = DBL_MAX;
  double ball = 0;
  for (int go_on = 1; go_on;) {
    const double start = MPI_Wtime();
    for (int i = 0; i < kBatch; ++i) {
      if (rank == 0) send_and_wait(&ball, 1);
      receive_and_wait(&ball, 1 - rank);
      if (rank == 1) send_and_wait(&ball, 0);
    }
    const double now = MPI_Wtime();
    if (now - start < best) best = now - start;
    go_on = now < end;
    MPI_Bcast(&go_on, 1, MPI_INT, 0, MPI_COMM_WORLD);
  }
  return best / kBatch;
}

// Prints the number on the line of `file` that starts with `label`, times `unit`.
static void report(const char* figure, const char* file, const char* label, double unit) {
  FILE* stream = fopen(file, "r");
  if (stream == NULL) return;
  char line[256];
  while (fgets(line, sizeof line, stream) != NULL) {
    if (strncmp(line, label, strlen(label)) != 0) continue;
    printf("figure %s %g\n", figure, strtod(line + strlen(label), NULL) * unit);
  }
  fclose(stream);
}

static int has_adapter(void) {
  FILE* stream = fopen("/proc/self/maps", "r");
  if (stream == NULL) return 0;
  int found = 0;
  char line[4096];
  while (fgets(line, sizeof line, stream) != NULL) found |= strstr(line, "libplumb_mpi_") != NULL;
  fclose(stream);
  return found;
}

int main(int argc, char** argv) {
  int rank = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const double round_trip = argc > 1 ? ping_pong(rank, strtod(argv[1], NULL)) : 0;
  if (argc > 1 && rank == 0) {
    printf("figure round-trip %g\n", round_trip);
    report("private", "/proc/self/smaps_rollup", "Anonymous:", 1024);
    report("resident", "/proc/self/smaps_rollup", "Rss:", 1024);
    report("threads", "/proc/self/status", "Threads:", 1);
    printf("figure adapter %d\n", has_adapter());
  }
  MPI_Finalize();
  return 0;
}
