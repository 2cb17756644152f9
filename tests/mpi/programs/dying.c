// Rank 1 is killed at the moment that the argument names, and its launcher does not notice. Rank 0
// prints the error of its pending call.

#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { kVictim = 1, kCells = 20000 };

static long cells[kCells];
static long ones[kCells];

// Returns in a child. The process that the launcher started outlives it if it is killed.
static void hide_behind_parent(void) {
  if (fork() == 0) return;
  int status = 0;
  wait(&status);
  if (WIFSIGNALED(status)) pause();
  _exit(EXIT_FAILURE);
}

static int create(MPI_Win* window) {
  return MPI_Win_create(cells, sizeof cells, sizeof cells[0], MPI_INFO_NULL, MPI_COMM_WORLD,
                        window);
}

static int transfer_until_it_fails(MPI_Win window) {
  int code = MPI_Win_lock(MPI_LOCK_SHARED, kVictim, 0, window);
  while (code == MPI_SUCCESS) {
    code = MPI_Accumulate(ones, kCells, MPI_LONG, kVictim, 0, kCells, MPI_LONG, MPI_SUM, window);
    if (code == MPI_SUCCESS) code = MPI_Win_flush(kVictim, window);
  }
  return code;
}

// A lock on another rank may be taken as late as its first flush.
static int hold_lock(int kind, MPI_Win window) {
  const int code = MPI_Win_lock(kind, 0, 0, window);
  return code == MPI_SUCCESS ? MPI_Win_flush(0, window) : code;
}

static int pending_call(const char* moment, MPI_Win window) {
  if (strcmp(moment, "creation") == 0) return create(&window);
  if (strcmp(moment, "transfer") == 0) return transfer_until_it_fails(window);
  if (strcmp(moment, "lock") == 0) return hold_lock(MPI_LOCK_SHARED, window);
  return MPI_Win_fence(0, window);
}

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  const char* moment = argv[1];
  hide_behind_parent();
  MPI_Init(NULL, NULL);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int cell = 0; cell < kCells; ++cell) ones[cell] = 1;

  MPI_Win window = MPI_WIN_NULL;
  create(&window);
  MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN);
  if (rank == kVictim && strcmp(moment, "lock") == 0) hold_lock(MPI_LOCK_EXCLUSIVE, window);
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == kVictim) {
    usleep(20000);
    raise(SIGKILL);
  }

  char message[MPI_MAX_ERROR_STRING] = "";
  int length = 0;
  MPI_Error_string(pending_call(moment, window), message, &length);
  printf("survivor: %s\n", message);
  fflush(stdout);
  _exit(EXIT_FAILURE);  // After MPI_Abort, Hydra may drop that line.
}
