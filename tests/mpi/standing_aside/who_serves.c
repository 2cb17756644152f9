// Makes windows, passes a value around through each, and says who served it:
//
//   rank 0: allocated window by plumb
//
// The arguments are info entries, as KEY=VALUE, and these words:
//   multiple   MPI_THREAD_MULTIPLE
//   fatal      keeps the default error handler
//   halves     windows on each half of four ranks in turn, and none on the world
//   late       this rank comes a second late
//   threads    also says how many threads the process has
//   spawn      windows with a child; `spawn_multiple` makes two, one found by `path`
//   exhaust    makes windows until that fails, frees them, and goes on

#include <dirent.h>
#include <libgen.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char** words;
static MPI_Info info;
static int faults;

static int has_word(const char* wanted) {
  for (char** word = words; *word != NULL; ++word) {
    if (strcmp(*word, wanted) == 0) return 1;
  }
  return 0;
}

static void read_info(void) {
  MPI_Info_create(&info);
  for (char** word = words; *word != NULL; ++word) {
    char* value = strchr(*word, '=');
    if (value == NULL) continue;
    *value = '\0';
    MPI_Info_set(info, *word, value + 1);
  }
}

static int is_plumbs(MPI_Win window) {
  MPI_Info used = MPI_INFO_NULL;
  char value[16] = "";
  int found = 0;
  MPI_Win_get_info(window, &used);
  MPI_Info_get(used, "plumb_misaligned_atomics", sizeof value - 1, value, &found);
  if (found) {
    MPI_Info_get(used, "plumb_serve", sizeof value - 1, value, &found);
    faults += !found || strcmp(value, "true") != 0;
  }
  MPI_Info_free(&used);
  return found;
}

static void say_error(int rank, int code) {
  char text[MPI_MAX_ERROR_STRING] = "";
  int length = 0;
  MPI_Error_string(code, text, &length);
  printf("rank %d: refused: %s\n", rank, text);
}

static int count_threads(void) {
  int count = 0;
  DIR* tasks = opendir("/proc/self/task");
  if (tasks == NULL) abort();
  for (const struct dirent* task; (task = readdir(tasks)) != NULL;) count += task->d_name[0] != '.';
  closedir(tasks);
  return count;
}

// Sixteen bytes, since MPICH 4.0 misplaces the segments of other sizes.
static void pass_around(MPI_Comm comm, int allocated) {
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(comm, &rank);
  MPI_Comm_size(comm, &size);
  _Alignas(16) int own[4] = {0};
  int* cells = own;
  MPI_Win window = MPI_WIN_NULL;
  const int code = allocated ? MPI_Win_allocate(sizeof own, 1, info, comm, &cells, &window)
                             : MPI_Win_create(own, sizeof own, 1, info, comm, &window);
  if (code != MPI_SUCCESS) {
    say_error(rank, code);
    return;
  }
  cells[0] = -1;
  MPI_Win_fence(0, window);
  MPI_Put(&rank, 1, MPI_INT, (rank + 1) % size, 0, 1, MPI_INT, window);
  MPI_Win_fence(0, window);
  faults += cells[0] != (rank + size - 1) % size;
  printf("rank %d: %s window by %s\n", rank, allocated ? "allocated" : "created",
         is_plumbs(window) ? "plumb" : "host");
  if (has_word("threads") && !allocated) printf("threads: %d\n", count_threads());
  MPI_Win_free(&window);
}

static void exhaust(void) {
  enum { kMost = 5000 };
  static MPI_Win windows[kMost];
  int count = 0;
  int code = MPI_SUCCESS;
  while (count < kMost && code == MPI_SUCCESS) {
    code = MPI_Win_create_dynamic(info, MPI_COMM_WORLD, &windows[count]);
    count += code == MPI_SUCCESS;
  }
  say_error(0, code);
  while (count > 0) MPI_Win_free(&windows[--count]);
}

static MPI_Comm with_children(char* program) {
  MPI_Comm children = MPI_COMM_NULL;
  if (has_word("spawn")) {
    MPI_Comm_spawn(program, MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &children,
                   MPI_ERRCODES_IGNORE);
    return children;
  }
  char* folder = strdup(program);
  char* commands[] = {program, strrchr(program, '/') + 1};
  char* first[] = {"threads", NULL};
  char* second[] = {NULL};
  char** arguments[] = {first, second};
  const int counts[] = {1, 1};
  MPI_Info infos[] = {MPI_INFO_NULL, MPI_INFO_NULL};
  MPI_Info_create(&infos[1]);
  MPI_Info_set(infos[1], "path", dirname(folder));
  MPI_Comm_spawn_multiple(2, commands, arguments, counts, infos, 0, MPI_COMM_WORLD, &children,
                          MPI_ERRCODES_IGNORE);
  MPI_Info_free(&infos[1]);
  free(folder);
  return children;
}

int main(int argc, char** argv) {
  words = &argv[1];
  setvbuf(stdout, NULL, _IOLBF, 0);
  int level = MPI_THREAD_MULTIPLE;
  if (has_word("multiple")) {
    MPI_Init_thread(&argc, &argv, level, &level);
  } else {
    MPI_Init(&argc, &argv);
  }
  read_info();
  MPI_Comm comm = MPI_COMM_WORLD;
  MPI_Comm relatives = MPI_COMM_NULL;
  MPI_Comm_get_parent(&relatives);
  const int is_child = relatives != MPI_COMM_NULL;
  if (has_word("spawn") || has_word("spawn_multiple")) relatives = with_children(argv[0]);
  if (relatives != MPI_COMM_NULL) MPI_Intercomm_merge(relatives, is_child, &comm);
  // In turn, since Open MPI 4 gives the windows of sibling communicators one file.
  int half = -1;
  if (has_word("halves")) {
    MPI_Comm_rank(MPI_COMM_WORLD, &half);
    half /= 2;
    MPI_Comm_split(MPI_COMM_WORLD, half, 0, &comm);
  }
  if (half == 1) MPI_Barrier(MPI_COMM_WORLD);
  if (!has_word("fatal")) MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  if (has_word("late")) sleep(1);
  if (has_word("exhaust")) exhaust();

  void* memory = NULL;
  MPI_Alloc_mem(64, info, &memory);
  pass_around(comm, 1);
  pass_around(comm, 0);
  MPI_Free_mem(memory);
  if (half == 0) MPI_Barrier(MPI_COMM_WORLD);

  MPI_Info_free(&info);
  if (comm != MPI_COMM_WORLD) MPI_Comm_free(&comm);
  if (relatives != MPI_COMM_NULL) MPI_Comm_disconnect(&relatives);
  MPI_Finalize();
  return faults;
}
