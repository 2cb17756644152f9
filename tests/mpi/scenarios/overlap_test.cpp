// Memory that lies in two windows.

#include "harness/window.hpp"

namespace mpitest {
namespace {

WINDOW_TEST(S30, ADetachSparesAGetOfAnotherWindow, 2, kAllocated | kCreatedOnMalloc) {
  constexpr int kBytes = 16 << 20;
  const Bytes contents = noise(kBytes, 30);
  const Window window(job, contents);
  MPI_Win second = MPI_WIN_NULL;
  MPI_Win_create_dynamic(MPI_INFO_NULL, job.comm, &second);
  if (job.rank == 0) {
    Bytes result(kBytes);
    const LockAll epoch(window);
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Rget(result.data(), kBytes, MPI_BYTE, 1, 0, kBytes, MPI_BYTE, window.handle(), &request);
    for (int done = 0; done == 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE)) {
      MPI_Win_attach(second, result.data(), kBytes);
      MPI_Win_detach(second, result.data());
    }
    EXPECT_TRUE(same_bytes(result, contents));
  }
  job.barrier();
  MPI_Win_free(&second);
}

// Both add until each has seen the other's last planned addition, so their loops overlap.
WINDOW_TEST(S32, TwoWindowsOverOneCellLoseNoUpdate, 2, kEveryFlavor) {
  constexpr int kBatches = 20;
  constexpr int kBatch = 1000;
  const Window first(job, ints({0, 0}), int_cells());
  MPI_Win second = MPI_WIN_NULL;
  MPI_Win_create(first.base(), sizeof(int), sizeof(int), MPI_INFO_NULL, job.comm, &second);
  const int one = 1;
  int added = 0;
  {
    const LockAll epoch(first);
    MPI_Win_lock_all(0, second);
    MPI_Win mine = job.rank == 0 ? first.handle() : second;
    const MPI_Aint cell = job.rank == 0 ? first.at(0) : 0;
    for (int batch = 1; first.fetch(0, 1) < job.size; ++batch, added += kBatch) {
      for (int i = 0; i < kBatch; ++i) {
        MPI_Accumulate(&one, 1, MPI_INT, 0, cell, 1, MPI_INT, MPI_SUM, mine);
      }
      MPI_Win_flush(0, mine);
      if (batch == kBatches) first.add(one, 0, 1);
    }
    MPI_Win_unlock_all(second);
  }
  MPI_Win_free(&second);
  const auto total = static_cast<int>(job.sum(added));
  EXPECT_TRUE(first.holds(job.rank == 0 ? ints({total, job.size}) : ints({0, 0})));
}

}  // namespace
}  // namespace mpitest
