// Preloaded into the benchmark, this makes an MPI fail in each way that the driver must survive.

#include <mpi.h>
#include <signal.h>
#include <unistd.h>

// Loses the last byte.
int MPI_Get(void* origin, int origin_count, MPI_Datatype origin_type, int rank, MPI_Aint place,
            int target_count, MPI_Datatype target_type, MPI_Win window) {
  return PMPI_Get(origin, origin_count - 1, origin_type, rank, place, target_count - 1, target_type,
                  window);
}

// Lands one byte late.
int MPI_Accumulate(const void* origin, int origin_count, MPI_Datatype origin_type, int rank,
                   MPI_Aint place, int target_count, MPI_Datatype target_type, MPI_Op op,
                   MPI_Win window) {
  return PMPI_Accumulate(origin, origin_count, origin_type, rank, place + 1, target_count,
                         target_type, op, window);
}

int MPI_Win_complete(MPI_Win window) {
  raise(SIGKILL);
  return PMPI_Win_complete(window);
}

// Hangs, and brings the benchmark's watchdog forward.
int MPI_Win_flush_local_all(MPI_Win window) {
  alarm(1);
  pause();
  return PMPI_Win_flush_local_all(window);
}
