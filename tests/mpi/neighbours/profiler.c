// A profiling tool as Score-P and mpiP are: it defines MPI_ names, in C and in Fortran, and calls
// the PMPI_ ones. Each rank prints its counts in MPI_Finalize. It also wraps calls that the adapter
// makes of the host, which must not show.

#include <mpi.h>
#include <stdio.h>

static int allocations, fences, puts_seen, tests, fortran_fences, fortran_attributes;

__attribute__((destructor)) static void report_fortran(void) {
  if (fortran_fences == 0) return;
  printf("profiler: Fortran fences=%d attributes=%d\n", fortran_fences, fortran_attributes);
}

int MPI_Finalize(void) {
  printf("profiler: allocations=%d fences=%d puts=%d tests=%d\n", allocations, fences, puts_seen,
         tests);
  return PMPI_Finalize();
}

int MPI_Win_allocate(MPI_Aint size, int unit, MPI_Info info, MPI_Comm comm, void* base,
                     MPI_Win* win) {
  ++allocations;
  return PMPI_Win_allocate(size, unit, info, comm, base, win);
}

int MPI_Win_fence(int assertions, MPI_Win win) {
  ++fences;
  return PMPI_Win_fence(assertions, win);
}

int MPI_Put(const void* source, int source_count, MPI_Datatype source_type, int rank,
            MPI_Aint displacement, int target_count, MPI_Datatype target_type, MPI_Win win) {
  ++puts_seen;
  return PMPI_Put(source, source_count, source_type, rank, displacement, target_count, target_type,
                  win);
}

int MPI_Test(MPI_Request* request, int* flag, MPI_Status* status) {
  ++tests;
  return PMPI_Test(request, flag, status);
}

// Weak, since a C program has no Fortran library.
#define FORTRAN_WRAPPERS(suffix, prefix)                                                       \
  __attribute__((weak)) void prefix##_win_fence##suffix(void*, void*, void*);                  \
  __attribute__((weak)) void prefix##_win_get_attr##suffix(void*, void*, void*, void*, void*); \
  void mpi_win_fence##suffix(void* assertions, void* win, void* error) {                       \
    ++fortran_fences;                                                                          \
    prefix##_win_fence##suffix(assertions, win, error);                                        \
  }                                                                                            \
  void mpi_win_get_attr##suffix(void* win, void* key, void* value, void* flag, void* error) {  \
    ++fortran_attributes;                                                                      \
    prefix##_win_get_attr##suffix(win, key, value, flag, error);                               \
  }

FORTRAN_WRAPPERS(_, pmpi)
#ifdef MPICH
FORTRAN_WRAPPERS(_f08_, pmpir)
#else
FORTRAN_WRAPPERS(_f08_, pmpi)
#endif
