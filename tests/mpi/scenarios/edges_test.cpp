// Edge cases of windows.

#include <algorithm>
#include <array>
#include <numeric>
#include <random>

#include "harness/refusal.hpp"

namespace mpitest {
namespace {

void aim_at_no_process(MPI_Win window) {
  MPI_Put(nullptr, 1, MPI_INT, MPI_PROC_NULL, 0, 1, MPI_INT, window);
  MPI_Get(nullptr, 1, MPI_INT, MPI_PROC_NULL, 0, 1, MPI_INT, window);
  MPI_Accumulate(nullptr, 1, MPI_INT, MPI_PROC_NULL, 0, 1, MPI_INT, MPI_SUM, window);
  MPI_Get_accumulate(nullptr, 1, MPI_INT, nullptr, 1, MPI_INT, MPI_PROC_NULL, 0, 1, MPI_INT,
                     MPI_SUM, window);
  MPI_Fetch_and_op(nullptr, nullptr, MPI_INT, MPI_PROC_NULL, 0, MPI_SUM, window);
  MPI_Compare_and_swap(nullptr, nullptr, nullptr, MPI_INT, MPI_PROC_NULL, 0, window);
}

void move_nothing(int rank, MPI_Win window) {
  MPI_Put(nullptr, 0, MPI_INT, rank, 0, 0, MPI_INT, window);
  MPI_Get(nullptr, 0, MPI_INT, rank, 0, 0, MPI_INT, window);
  MPI_Accumulate(nullptr, 0, MPI_INT, rank, 0, 0, MPI_INT, MPI_SUM, window);
  MPI_Get_accumulate(nullptr, 0, MPI_INT, nullptr, 0, MPI_INT, rank, 0, 0, MPI_INT, MPI_SUM,
                     window);
}

void request_nothing(int rank, int count, MPI_Win window) {
  std::array<MPI_Request, 4> requests{};
  MPI_Rput(nullptr, count, MPI_INT, rank, 0, count, MPI_INT, window, &requests.at(0));
  MPI_Rget(nullptr, count, MPI_INT, rank, 0, count, MPI_INT, window, &requests.at(1));
  MPI_Raccumulate(nullptr, count, MPI_INT, rank, 0, count, MPI_INT, MPI_SUM, window,
                  &requests.at(2));
  MPI_Rget_accumulate(nullptr, count, MPI_INT, nullptr, count, MPI_INT, rank, 0, count, MPI_INT,
                      MPI_SUM, window, &requests.at(3));
  for (MPI_Request& request : requests) {
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    EXPECT_TRUE(request == MPI_REQUEST_NULL);
  }
}

WINDOW_TEST(S13, EmptyTransfersAndProcNullDoNothing, 2, kEveryFlavor) {
  const Bytes before = noise(job.rank == 1 ? 0 : 16, 1);
  const Window window(job, before);
  MPI_Win_fence(0, window.handle());
  move_nothing(1, window.handle());
  aim_at_no_process(window.handle());
  MPI_Win_fence(MPI_MODE_NOSUCCEED, window.handle());
  job.barrier();
  {
    const LockAll epoch(window);
    move_nothing(1, window.handle());
    aim_at_no_process(window.handle());
    request_nothing(1, 0, window.handle());
    request_nothing(MPI_PROC_NULL, 1, window.handle());
  }
  EXPECT_TRUE(window.holds(before));
}

// In a job of one rank this is also the whole job.
JOB_TEST(S14, WindowOnTheStackOfOneRank, 1) {
  for (MPI_Comm comm : {job.comm, MPI_COMM_SELF}) {
    std::array cells{1, 2, 3};
    MPI_Win window = MPI_WIN_NULL;
    MPI_Win_create(cells.data(), sizeof cells, sizeof(int), MPI_INFO_NULL, comm, &window);
    int received = 0;
    const auto use_each_cell = [&](const int& value) {
      MPI_Put(&value, 1, MPI_INT, 0, 0, 1, MPI_INT, window);
      MPI_Accumulate(&value, 1, MPI_INT, 0, 1, 1, MPI_INT, MPI_SUM, window);
      MPI_Get(&received, 1, MPI_INT, 0, 2, 1, MPI_INT, window);
    };

    const int ten = 10;
    MPI_Win_fence(0, window);
    use_each_cell(ten);
    MPI_Win_fence(0, window);
    EXPECT_EQ(cells, (std::array{10, 12, 3}));
    EXPECT_EQ(received, 3);

    const int twenty = 20;
    cells[2] = 4;
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
    use_each_cell(twenty);
    MPI_Win_unlock(0, window);
    EXPECT_EQ(cells, (std::array{20, 32, 4}));
    EXPECT_EQ(received, 4);
    MPI_Win_free(&window);
  }
}

WINDOW_TEST(S15, GetPastTwoBytesAndUnlockWithoutLock, 2, kEveryFlavor) {
  const Window window(job, Bytes{7, 8}, int_cells());
  const int peer = job.next();
  std::array received{-1, -2};
  {
    const Lock lock(window, MPI_LOCK_SHARED, peer);
    EXPECT_TRUE(attempt_at_target(job, window, peer, [&] {
                  return MPI_Get(received.data(), 2, MPI_INT, peer, window.at(peer), 2, MPI_INT,
                                 window.handle());
                }).is(MPI_ERR_RMA_RANGE));
  }
  EXPECT_EQ(received, (std::array{-1, -2}));
  EXPECT_REFUSED(window, MPI_ERR_RMA_SYNC, MPI_Win_unlock(peer, window.handle()));
  EXPECT_TRUE(window.holds({7, 8}));
}

WINDOW_TEST(S16, AThousandAdjacentRegionsComeAndGo, 2, kDynamic) {
  constexpr int kRegions = 1000;
  constexpr MPI_Aint kRegion = 24;
  const Window window(job, Bytes(kRegions * kRegion));
  MPI_Win win = window.handle();
  MPI_Win_detach(win, window.base());
  const int peer = job.next();
  const auto put = [&](const Bytes& source, int region) {
    return MPI_Put(&source[region * kRegion], kRegion, MPI_BYTE, peer,
                   window.at(peer, region * kRegion), kRegion, MPI_BYTE, win);
  };
  const Bytes first = noise(kRegions * kRegion, 1);
  const Bytes second = noise(kRegions * kRegion, 2);
  std::vector<int> order(kRegions);
  std::iota(order.begin(), order.end(), 0);
  std::shuffle(order.begin(), order.end(), std::minstd_rand(kRegions));
  const auto middle = order.begin() + kRegions / 2;
  {
    const LockAll epoch(window);
    for (int region = 0; region < kRegions; ++region) {
      MPI_Win_attach(win, window.base() + region * kRegion, kRegion);
    }
    // One that overlaps two of them leaves both as they were.
    MPI_Win_attach(win, window.base() + 36, kRegion);
    MPI_Win_detach(win, window.base() + 36);
    job.barrier();
    for (const int region : order) put(first, region);
    MPI_Win_flush(peer, win);
    job.barrier();

    const auto detach = [&](int region) { MPI_Win_detach(win, window.base() + region * kRegion); };
    std::for_each(order.begin(), middle, detach);
    job.barrier();
    EXPECT_TRUE(attempt_at_target(job, window, peer, [&] {
                  return put(second, order.front());
                }).is(MPI_ERR_RMA_RANGE));
    std::for_each(middle, order.end(), [&](int region) { put(second, region); });
    MPI_Win_flush(peer, win);
    job.barrier();
    std::for_each(middle, order.end(), detach);
  }
  Bytes expected = first;
  std::for_each(middle, order.end(), [&](int region) {
    std::copy_n(&second[region * kRegion], kRegion, &expected[region * kRegion]);
  });
  EXPECT_TRUE(window.holds(expected));
}

WINDOW_TEST(S17, QueryGivesThePeersMemoryOrNone, 2, kCreated | kAllocated) {
  const Window window(job, noise(64, job.rank));
  const Segment segment = shared_segment(window, job.next());
  EXPECT_TRUE(segment.base != window.base());
  if (segment.size != 0) {
    EXPECT_TRUE(same_bytes({segment.base, segment.base + segment.size}, noise(64, job.next())));
  }
}

}  // namespace
}  // namespace mpitest
