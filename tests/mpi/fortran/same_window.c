#include <mpi.h>
#include <string.h>

// Whether Fortran's handle names, in C, the window "the grid" at `base`. Reads the last of the
// peer's 100 cells in the epoch that Fortran opened.
int same_window_in_c(MPI_Fint handle, const void* base, int peer, int* cell) {
  MPI_Win window = MPI_Win_f2c(handle);
  MPI_Get(cell, 1, MPI_INT, peer, 99, 1, MPI_INT, window);
  MPI_Win_flush(peer, window);

  void* found_base = NULL;
  int found = 0;
  MPI_Win_get_attr(window, MPI_WIN_BASE, &found_base, &found);
  char name[MPI_MAX_OBJECT_NAME] = "";
  int length = 0;
  MPI_Win_get_name(window, name, &length);
  return found && found_base == base && strcmp(name, "the grid") == 0 &&
         MPI_Win_c2f(window) == handle;
}
