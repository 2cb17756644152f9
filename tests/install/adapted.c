// The least MPI program that shows whether an installed adapter serves it.

#include <mpi.h>
#include <stddef.h>

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int* cell = NULL;
  MPI_Win window;
  MPI_Win_allocate(sizeof *cell, sizeof *cell, MPI_INFO_NULL, MPI_COMM_WORLD, &cell, &window);
  const int sent = 42;
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Win_fence(0, window);
  MPI_Put(&sent, 1, MPI_INT, 1 - rank, 0, 1, MPI_INT, window);
  MPI_Win_fence(0, window);
  const int received = *cell;
  MPI_Win_free(&window);
  MPI_Finalize();
  return received == sent ? 0 : 1;
}
