// Rank 0 puts and gets long blocks of an allocated window, while rank 1 waits: in a barrier of the
// host's, or with the argument "fence" in plumb's own call.

#include <mpi.h>
#include <stdio.h>
#include <string.h>

enum { kBytes = (5 << 20) + 77, kRounds = 40, kOffset = 1001 };

static unsigned char sent[kBytes + kRounds];
static unsigned char back[kBytes];

static void synchronize(int fenced, MPI_Win window) {
  if (fenced) {
    MPI_Win_fence(0, window);
  } else {
    MPI_Win_flush_all(window);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Win_sync(window);
  }
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const int fenced = argc > 1 && strcmp(argv[1], "fence") == 0;
  int rank;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (size_t i = 0; i < sizeof sent; ++i) sent[i] = (unsigned char)(1 + i % 251);
  unsigned char* memory;
  MPI_Win window;
  MPI_Win_allocate(kOffset + kBytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &memory, &window);
  if (!fenced) MPI_Win_lock_all(0, window);

  int wrong = 0;
  for (int round = 0; round < kRounds; ++round) {
    synchronize(fenced, window);
    if (rank == 0) MPI_Put(sent + round, kBytes, MPI_BYTE, 1, kOffset, kBytes, MPI_BYTE, window);
    synchronize(fenced, window);
    if (rank == 0) MPI_Get(back, kBytes, MPI_BYTE, 1, kOffset, kBytes, MPI_BYTE, window);
    synchronize(fenced, window);
    wrong += memcmp(rank == 0 ? back : memory + kOffset, sent + round, kBytes) != 0;
  }

  if (!fenced) MPI_Win_unlock_all(window);
  MPI_Win_free(&window);
  MPI_Finalize();
  if (wrong != 0) fprintf(stderr, "rank %d has wrong data in %d rounds\n", rank, wrong);
  return wrong != 0;
}
