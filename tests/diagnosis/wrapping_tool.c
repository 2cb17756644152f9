// A PMPI tool that does its work in a function of its own. Optimised, MPI_Win_fence only jumps
// there.

#include <mpi.h>

static volatile int calls;

__attribute__((noinline)) static int counted_fence(int assertions, MPI_Win win) {
  const int code = PMPI_Win_fence(assertions, win);
  ++calls;
  return code;
}

int MPI_Win_fence(int assertions, MPI_Win win) { return counted_fence(assertions, win); }

int MPI_Put(const void* origin, int count, MPI_Datatype type, int rank, MPI_Aint displacement,
            int target_count, MPI_Datatype target_type, MPI_Win win) {
  const int code =
      PMPI_Put(origin, count, type, rank, displacement, target_count, target_type, win);
  ++calls;
  return code;
}
