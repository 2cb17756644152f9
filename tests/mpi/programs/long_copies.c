// Usage: long_copies allocated|created|dynamic fence|barrier
//
// Rank 0 puts and gets long blocks, while rank 1 waits in plumb's fence or the host's barrier.

#include <mpi.h>
#include <stdio.h>
#include <string.h>

enum { kBytes = (5 << 20) + 77, kRounds = 80, kOffset = 1001, kWindowBytes = kOffset + kBytes };

static unsigned char sent[kBytes + kRounds];
static unsigned char back[kBytes];
static unsigned char own[kWindowBytes];

// Returns this rank's memory. `place` receives the displacement of rank 1's.
static unsigned char* open_window(const char* flavor, MPI_Win* window, MPI_Aint* place) {
  unsigned char* memory = own;
  *place = 0;
  if (strcmp(flavor, "allocated") == 0) {
    MPI_Win_allocate(kWindowBytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &memory, window);
  } else if (strcmp(flavor, "created") == 0) {
    MPI_Win_create(own, kWindowBytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, window);
  } else {
    MPI_Alloc_mem(kWindowBytes, MPI_INFO_NULL, &memory);
    MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, window);
    MPI_Win_attach(*window, memory, kWindowBytes);
    MPI_Get_address(memory, place);
    MPI_Bcast(place, 1, MPI_AINT, 1, MPI_COMM_WORLD);
  }
  return memory;
}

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
  if (argc != 3) MPI_Abort(MPI_COMM_WORLD, 2);
  const int fenced = strcmp(argv[2], "fence") == 0;
  int rank;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (size_t i = 0; i < sizeof sent; ++i) sent[i] = (unsigned char)(1 + i % 251);
  MPI_Win window;
  MPI_Aint place;
  unsigned char* memory = open_window(argv[1], &window, &place);
  place += kOffset;
  if (!fenced) MPI_Win_lock_all(0, window);

  int wrong = 0;
  for (int round = 0; round < kRounds; ++round) {
    synchronize(fenced, window);
    if (rank == 0) MPI_Put(sent + round, kBytes, MPI_BYTE, 1, place, kBytes, MPI_BYTE, window);
    synchronize(fenced, window);
    if (rank == 0) MPI_Get(back, kBytes, MPI_BYTE, 1, place, kBytes, MPI_BYTE, window);
    synchronize(fenced, window);
    wrong += memcmp(rank == 0 ? back : memory + kOffset, sent + round, kBytes) != 0;
  }

  if (!fenced) MPI_Win_unlock_all(window);
  MPI_Win_free(&window);
  if (strcmp(argv[1], "dynamic") == 0) MPI_Free_mem(memory);
  MPI_Finalize();
  if (wrong != 0) fprintf(stderr, "rank %d has wrong data in %d rounds\n", rank, wrong);
  return wrong != 0;
}
