// Preloaded into the benchmark, this makes an MPI fail in each way that the driver must survive.

#include <mpi.h>
#include <signal.h>
#include <unistd.h>

// Calls since the last window was made. A fault that happens only once is the hardest to catch.
static int long_puts;
static int additions;

int MPI_Win_allocate(MPI_Aint size, int unit, MPI_Info info, MPI_Comm comm, void* base,
                     MPI_Win* window) {
  long_puts = 0;
  additions = 0;
  return PMPI_Win_allocate(size, unit, info, comm, base, window);
}

// Loses the second long put.
int MPI_Put(const void* origin, int origin_count, MPI_Datatype origin_type, int rank,
            MPI_Aint place, int target_count, MPI_Datatype target_type, MPI_Win window) {
  if (origin_count >= 256 && ++long_puts == 2) return MPI_SUCCESS;
  return PMPI_Put(origin, origin_count, origin_type, rank, place, target_count, target_type,
                  window);
}

// Adds twice, the first time.
int MPI_Fetch_and_op(const void* origin, void* result, MPI_Datatype type, int rank, MPI_Aint place,
                     MPI_Op op, MPI_Win window) {
  if (op == MPI_SUM && ++additions == 1) {
    PMPI_Fetch_and_op(origin, result, type, rank, place, op, window);
  }
  return PMPI_Fetch_and_op(origin, result, type, rank, place, op, window);
}

// Loses the second half.
int MPI_Send(const void* data, int count, MPI_Datatype type, int rank, int tag, MPI_Comm comm) {
  return PMPI_Send(data, count / 2, type, rank, tag, comm);
}

// Loses the last element.
int MPI_Get(void* origin, int origin_count, MPI_Datatype origin_type, int rank, MPI_Aint place,
            int target_count, MPI_Datatype target_type, MPI_Win window) {
  return PMPI_Get(origin, origin_count - 1, origin_type, rank, place, target_count - 1, target_type,
                  window);
}

// Lands one byte late, unless it is a single element.
int MPI_Accumulate(const void* origin, int origin_count, MPI_Datatype origin_type, int rank,
                   MPI_Aint place, int target_count, MPI_Datatype target_type, MPI_Op op,
                   MPI_Win window) {
  if (origin_count > 1) ++place;
  return PMPI_Accumulate(origin, origin_count, origin_type, rank, place, target_count, target_type,
                         op, window);
}

int MPI_Win_set_info(MPI_Win window, MPI_Info info) {
  raise(SIGKILL);
  return PMPI_Win_set_info(window, info);
}

// Hangs, and brings the benchmark's watchdog forward.
int MPI_Win_flush_local_all(MPI_Win window) {
  alarm(1);
  pause();
  return PMPI_Win_flush_local_all(window);
}
