// With the MPI that it is linked to, a host of a later standard: it has one more call on windows.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <string.h>

// The adapter knows the host's library by this name.
int PMPI_Initialized(int* flag) {
  int (*next)(int*) = NULL;
  void* symbol = dlsym(RTLD_NEXT, "PMPI_Initialized");
  memcpy(&next, &symbol, sizeof next);
  return next(flag);
}

int PMPI_Win_notify(MPI_Win win) { return PMPI_Win_sync(win); }
