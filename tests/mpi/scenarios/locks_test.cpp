// Lock patterns that deadlock or starve under a simpler lock. lock_all takes its locks lazily,
// so a rank that must hold one completes a read under it.

#include <unistd.h>

#include "harness/window.hpp"

namespace mpitest {
namespace {

void write_exclusively(const Window& window, int rank) {
  const int mark = 1;
  const Lock lock(window, MPI_LOCK_EXCLUSIVE, rank);
  window.put(mark, rank);
}

// Nothing tells that another rank has begun to wait. If it has not, a case is only easier.
void let_the_writer_queue() { usleep(5000); }

WINDOW_TEST(S20, LockAllFollowsALockHeldAcrossABarrier, 2, kEveryFlavor) {
  const Window window(job, ints({0}), int_cells());
  if (job.rank == 1) {
    const int mark = 1;
    const Lock lock(window, MPI_LOCK_EXCLUSIVE, 0);
    EXPECT_EQ(window.fetch(0), 0);
    job.barrier();
    let_the_writer_queue();
    window.put(mark, 0);
  } else {
    job.barrier();
    const LockAll epoch(window);
    EXPECT_EQ(window.fetch(0), 1);
  }
}

// The readers stop only when they see what the writer wrote.
WINDOW_TEST(S20, AWriterGetsItsTurnAmongLoopingReaders, 4, kEveryFlavor) {
  const Window window(job, ints({0}), int_cells());
  constexpr int kWriter = 3;
  if (job.rank == kWriter) {
    for (int reader = 0; reader < kWriter; ++reader) job.await(reader);
    write_exclusively(window, 0);
  } else {
    for (int round = 0, seen = 0; seen == 0; ++round) {
      const Lock lock(window, MPI_LOCK_SHARED, 0);
      seen = window.fetch(0);
      if (round == 0) job.notify(kWriter);
      usleep(100);  // So that the readers' epochs overlap.
    }
  }
  EXPECT_TRUE(window.holds(ints({job.rank == 0 ? 1 : 0})));
}

WINDOW_TEST(S20, AWaitingWriterLetsInTheReaderThatTheHolderAwaits, 3, kEveryFlavor) {
  const Window window(job, ints({0}), int_cells());
  if (job.rank == 0) {
    const Lock lock(window, MPI_LOCK_SHARED, 0);
    EXPECT_EQ(window.fetch(0), 0);
    job.notify(2);
    job.await(1);
    EXPECT_EQ(window.fetch(0), 0);
  } else if (job.rank == 1) {
    job.await(2);
    let_the_writer_queue();
    const Lock lock(window, MPI_LOCK_SHARED, 0);
    EXPECT_EQ(window.fetch(0), 0);
    job.notify(0);
  } else {
    job.await(0);
    job.notify(1);
    write_exclusively(window, 0);
  }
  EXPECT_TRUE(window.holds(ints({job.rank == 0 ? 1 : 0})));
}

// Ranks 0 and 1 read; ranks 2 and 3 are the targets, and each writes to the other.
WINDOW_TEST(S20, TwoLockAllHoldersCrossWhileWritersWait, 4, kEveryFlavor) {
  const Window window(job, ints({0}), int_cells());
  if (job.rank < 2) {
    const int first = 2 + job.rank;
    const int second = 3 - job.rank;
    const LockAll epoch(window);
    EXPECT_EQ(window.fetch(first), 0);
    job.barrier();
    let_the_writer_queue();
    // The other reader holds `second` until both have read it, so no writer has been there.
    EXPECT_EQ(window.fetch(second), 0);
    job.notify(1 - job.rank);
    job.await(1 - job.rank);
  } else {
    job.barrier();
    write_exclusively(window, 5 - job.rank);
  }
  EXPECT_TRUE(window.holds(ints({job.rank < 2 ? 0 : 1})));
}

WINDOW_TEST(S33, ALockIsHeldWhenItsCallReturns, 3, kEveryFlavor) {
  const Window window(job, ints({0}), int_cells());
  if (job.rank == 1) {
    const int mark = 13;
    const Lock lock(window, MPI_LOCK_EXCLUSIVE, 0);
    job.notify(2);
    let_the_writer_queue();
    window.put(mark, 0);
  } else if (job.rank == 2) {
    job.await(1);
    const Lock lock(window, MPI_LOCK_SHARED, 0);
    EXPECT_EQ(window.fetch(0), 13);
  }
}

// The writers stop only when they see what rank 0 wrote.
WINDOW_TEST(S42, LockAllGetsItsTurnWhileTheOthersKeepLockingThemselves, 4, kEveryFlavor) {
  const Window window(job, ints({0}), int_cells());
  if (job.rank == 0) {
    const int mark = 1;
    for (int writer = 1; writer < job.size; ++writer) job.await(writer);
    const LockAll epoch(window);
    for (int writer = 1; writer < job.size; ++writer) window.put(mark, writer);
  } else {
    for (int round = 0, seen = 0; seen == 0; ++round) {
      const Lock lock(window, MPI_LOCK_EXCLUSIVE, job.rank);
      if (round == 0) job.notify(0);
      usleep(2000);
      seen = window.fetch(job.rank);
    }
  }
  EXPECT_TRUE(window.holds(ints({job.rank == 0 ? 0 : 1})));
}

}  // namespace
}  // namespace mpitest
