// A client of the first <plumb/mpi.h>, which also runs without the adapter. Add to it, but change
// nothing: a line that stops compiling or working would break someone's program.

#include <plumb/mpi.h>
#include <stdio.h>

// A declaration that differs from the header's is an error. Weak, they need no adapter to link.
#define WEAK __attribute__((weak))
WEAK int plumb_mpi_put_signal(const void*, int, MPI_Datatype, int, MPI_Aint, int, MPI_Datatype, int,
                              int64_t, MPI_Win);
WEAK int plumb_mpi_signal(int, int, int64_t, MPI_Win);
WEAK int plumb_mpi_signal_wait(int, int64_t, MPI_Win);
WEAK int plumb_mpi_signal_wait_any(int, const int*, const int64_t*, int*, MPI_Win);
WEAK int plumb_mpi_signal_count(int, int64_t*, MPI_Win);

static int has_signals(MPI_Win win) {
  MPI_Info info;
  int length = 0;
  int found = 0;
  MPI_Win_get_info(win, &info);
  MPI_Info_get_valuelen(info, "plumb_signals", &length, &found);
  MPI_Info_free(&info);
  return found;
}

int main(int argc, char** argv) {
  int rank = 0;
  int* cell = NULL;
  MPI_Win win;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Win_allocate(sizeof *cell, sizeof *cell, MPI_INFO_NULL, MPI_COMM_WORLD, &cell, &win);
  if (has_signals(win)) {
    int which = -1;
    int64_t count = 0;
    MPI_Win_lock_all(0, win);
    plumb_mpi_put_signal(&rank, 1, MPI_INT, 1 - rank, 0, 1, MPI_INT, 0, 1, win);
    plumb_mpi_signal(1 - rank, 15, 3, win);
    plumb_mpi_signal_wait(0, 1, win);
    plumb_mpi_signal_wait_any(2, (int[]){1, 15}, (int64_t[]){1, 1}, &which, win);
    plumb_mpi_signal_count(15, &count, win);
    if (*cell == 1 - rank && which == 1 && count == 3) puts("signalled");
    MPI_Win_unlock_all(win);
  }
  MPI_Win_free(&win);
  return MPI_Finalize();
}
