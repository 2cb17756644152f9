// Moves short and long data into memory that was never written, and then reads all of it, so a
// memory checker has something to judge. With an argument, it then loads that module.

#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { kCells = 256 * 1024, kRounds = 4 };

static int count_wrong(const int* cells, int count) {
  int wrong = 0;
  for (int i = 0; i < count; ++i) {
    if (cells[i] != i) ++wrong;
  }
  return wrong;
}

static int exchange(int peer, int count) {
  const size_t bytes = count * sizeof(int);
  int* sent = malloc(bytes);
  int* exposed = malloc(bytes);
  int* fetched = malloc(bytes);
  for (int i = 0; i < count; ++i) sent[i] = i;

  MPI_Win window = MPI_WIN_NULL;
  MPI_Win_create(exposed, (MPI_Aint)bytes, sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &window);
  MPI_Win_fence(0, window);
  MPI_Put(sent, count, MPI_INT, peer, 0, count, MPI_INT, window);
  MPI_Win_fence(0, window);
  MPI_Accumulate(sent, count, MPI_INT, peer, 0, count, MPI_INT, MPI_MAX, window);
  MPI_Win_fence(0, window);
  MPI_Win_lock(MPI_LOCK_SHARED, peer, 0, window);
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Rget(fetched, count, MPI_INT, peer, 0, count, MPI_INT, window, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Win_unlock(peer, window);
  MPI_Win_free(&window);

  const int wrong = count_wrong(exposed, count) + count_wrong(fetched, count);
  free(sent);
  free(exposed);
  free(fetched);
  return wrong;
}

int main(int argc, char** argv) {
  int rank = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  int wrong = 0;
  for (int round = 0; round < kRounds; ++round) {
    wrong += exchange(1 - rank, kCells >> (6 * round));
  }
  if (argc > 1 && dlopen(argv[1], RTLD_NOW) == NULL) {
    fprintf(stderr, "%s\n", dlerror());
    ++wrong;
  }
  MPI_Finalize();
  return wrong != 0;
}
