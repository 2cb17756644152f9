// MPI_THREAD_MULTIPLE.

#include <array>
#include <functional>
#include <numeric>
#include <thread>

#include "harness/window.hpp"

namespace mpitest {
namespace {

constexpr int kThreads = 4;

void on_each_thread(const std::function<void(int)>& work) {
  int level = MPI_THREAD_SINGLE;
  MPI_Query_thread(&level);
  ASSERT_EQ(level, MPI_THREAD_MULTIPLE) << "run with --thread-multiple";
  std::vector<std::jthread> threads;
  threads.reserve(kThreads);
  for (int thread = 0; thread < kThreads; ++thread) threads.emplace_back(work, thread);
}

WINDOW_TEST(AloneThreads, S22OwnCellsUnderOneLockAll, 2, kEveryFlavor) {
  constexpr int kRounds = 200;
  const Window window(job, ints({0, 0, 0, 0}), int_cells());
  const int peer = job.next();
  {
    const LockAll epoch(window);
    on_each_thread([&](int thread) {
      for (int round = 1; round <= kRounds; ++round) {
        const int sent = 10 * round + thread;
        int received = 0;
        window.put(sent, peer, thread);
        MPI_Win_flush(peer, window.handle());
        window.get(received, peer, thread);
        MPI_Win_flush(peer, window.handle());
        ASSERT_EQ(received, sent);
      }
    });
  }
  EXPECT_TRUE(window.holds(ints({2000, 2001, 2002, 2003})));
}

// The threads also make and free their windows at the same time.
WINDOW_TEST(AloneThreads, S22AWindowEachWithFences, 2, kEveryFlavor) {
  std::array<MPI_Comm, kThreads> communicators{};
  for (MPI_Comm& comm : communicators) MPI_Comm_dup(job.comm, &comm);
  on_each_thread([&](int thread) {
    const Window window(Job(communicators.at(thread), job.flavor), ints({0, 0}), int_cells());
    MPI_Win_fence(0, window.handle());
    for (int round = 1; round <= 50; ++round) {
      const int sent = 10 * round + thread;
      const int cell = round % 2;
      window.put(sent, job.next(), cell);
      MPI_Win_fence(0, window.handle());
      ASSERT_EQ(load<int>(window.base() + cell * sizeof(int)), sent);
    }
  });
  for (MPI_Comm& comm : communicators) MPI_Comm_free(&comm);
}

WINDOW_TEST(AloneThreads, RequestsAndOneNewDatatypeOnTheSameCells, 2, kEveryFlavor) {
  constexpr int kRounds = 50;
  constexpr int kTotal = 2 * kThreads * kRounds;
  const Window window(job, ints({0, 0, 0, 0, 0}), int_cells());
  const Type alternate(MPI_Type_vector, 3, 1, 2, MPI_INT);
  std::array<std::int64_t, kThreads> sums{};
  {
    const LockAll epoch(window);
    on_each_thread([&](int thread) {
      const std::array ones{1, 1, 1};
      std::array<int, 3> fetched{};
      for (int round = 0; round < kRounds; ++round) {
        MPI_Request request = MPI_REQUEST_NULL;
        MPI_Rget_accumulate(ones.data(), 3, MPI_INT, fetched.data(), 3, MPI_INT, 0, window.at(0), 1,
                            alternate.handle(), MPI_SUM, window.handle(), &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        sums.at(thread) += fetched[2];
      }
    });
  }
  EXPECT_EQ(job.sum(std::accumulate(sums.begin(), sums.end(), std::int64_t{0})),
            kTotal * (kTotal - 1) / 2);
  const int total = job.rank == 0 ? kTotal : 0;
  EXPECT_TRUE(window.holds(ints({total, 0, total, 0, total})));
}

// A process may lock different targets of a window at once.
WINDOW_TEST(AloneThreads, EachLocksItsOwnTarget, 2, kEveryFlavor) {
  constexpr int kRounds = 100;
  const Window window(job, ints({0}), int_cells());
  on_each_thread([&](int target) {
    for (int round = 0; target < job.size && round < kRounds; ++round) {
      int count = 0;
      const Lock lock(window, MPI_LOCK_EXCLUSIVE, target);
      count = window.fetch(target) + 1;
      window.put(count, target);
    }
  });
  EXPECT_TRUE(window.holds(ints({job.size * kRounds})));
}

WINDOW_TEST(AloneThreads, AllocateAttachAndDetachAtOnce, 2, kDynamicOnAllocMem) {
  const Window window(job, 0);
  const LockAll epoch(window);
  on_each_thread([&](int thread) {
    for (int round = 0; round < 100; ++round) {
      const int sent = 10 * round + thread;
      void* region = nullptr;
      MPI_Alloc_mem(sizeof(int) + round, MPI_INFO_NULL, &region);
      MPI_Win_attach(window.handle(), region, sizeof(int));
      MPI_Put(&sent, 1, MPI_INT, job.rank, address_of(region), 1, MPI_INT, window.handle());
      MPI_Win_flush(job.rank, window.handle());
      ASSERT_EQ(load<int>(region), sent);
      MPI_Win_detach(window.handle(), region);
      MPI_Free_mem(region);
    }
  });
}

}  // namespace
}  // namespace mpitest
