#include <mpi.h>
#include <stddef.h>

// A whole MPI program of one put. Returns 0 if the value arrived.
int one_put(void) {
  const int sent = 42;
  int* cell = NULL;
  int rank = 0;
  MPI_Win window;
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Win_allocate(sizeof *cell, sizeof *cell, MPI_INFO_NULL, MPI_COMM_WORLD, &cell, &window);
  MPI_Win_fence(0, window);
  MPI_Put(&sent, 1, MPI_INT, rank, 0, 1, MPI_INT, window);
  MPI_Win_fence(0, window);
  const int received = *cell;
  MPI_Win_free(&window);
  MPI_Finalize();
  return received != sent;
}
