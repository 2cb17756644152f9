// A tool as Darshan is: it asks the loader for the next definition of each call. Behind the adapter
// that is the host's, which knows nothing of plumb's windows.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <string.h>

static int starts, fences;

int MPI_Init(int* count, char*** words) {
  int (*next)(int*, char***) = NULL;
  void* symbol = dlsym(RTLD_NEXT, "PMPI_Init");
  memcpy(&next, &symbol, sizeof next);
  ++starts;
  return next(count, words);
}

int MPI_Win_fence(int assertions, MPI_Win win) {
  int (*next)(int, MPI_Win) = NULL;
  void* symbol = dlsym(RTLD_NEXT, "PMPI_Win_fence");
  memcpy(&next, &symbol, sizeof next);
  ++fences;
  return next(assertions, win);
}

int MPI_Finalize(void) {
  int (*next)(void) = NULL;
  void* symbol = dlsym(RTLD_NEXT, "PMPI_Finalize");
  memcpy(&next, &symbol, sizeof next);
  printf("bypassing tool: starts=%d fences=%d\n", starts, fences);
  return next();
}
