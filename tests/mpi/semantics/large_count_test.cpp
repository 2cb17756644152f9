// MPI 4's calls that take MPI_Count, on the hosts that have them.

#include <array>

#include "harness/refusal.hpp"

#if MPI_VERSION >= 4

namespace mpitest {
namespace {

WINDOW_TEST(LargeCount, EveryOperation, 2, kEveryFlavor) {
  const Window window(job, ints({10, 20, 30, 40, 50, 60, 70, 80}), int_cells());
  MPI_Win win = window.handle();
  const int peer = job.next();
  const auto at = [&](int cell) { return window.at(peer, cell); };
  const int one = 1;
  std::vector<int> got(4);
  {
    const LockAll epoch(window);
    MPI_Put_c(&one, 1, MPI_INT, peer, at(0), 1, MPI_INT, win);
    MPI_Get_c(&got.at(0), 1, MPI_INT, peer, at(1), 1, MPI_INT, win);
    MPI_Accumulate_c(&one, 1, MPI_INT, peer, at(2), 1, MPI_INT, MPI_SUM, win);
    MPI_Get_accumulate_c(&one, 1, MPI_INT, &got.at(1), 1, MPI_INT, peer, at(3), 1, MPI_INT, MPI_SUM,
                         win);
    std::array<MPI_Request, 4> requests{};
    MPI_Rput_c(&one, 1, MPI_INT, peer, at(4), 1, MPI_INT, win, &requests.at(0));
    MPI_Rget_c(&got.at(2), 1, MPI_INT, peer, at(5), 1, MPI_INT, win, &requests.at(1));
    MPI_Raccumulate_c(&one, 1, MPI_INT, peer, at(6), 1, MPI_INT, MPI_SUM, win, &requests.at(2));
    MPI_Rget_accumulate_c(&one, 1, MPI_INT, &got.at(3), 1, MPI_INT, peer, at(7), 1, MPI_INT,
                          MPI_SUM, win, &requests.at(3));
    for (MPI_Request& request : requests) wait_politely(request);

    // Cut to 32 bits, this count would be 1.
    constexpr MPI_Count kCount = (MPI_Count{1} << 32) + 1;
    EXPECT_TRUE(attempt_at_target(job, window, peer, [&] {
                  return MPI_Get_c(&got.at(0), kCount, MPI_INT, peer, at(0), kCount, MPI_INT, win);
                }).is(MPI_ERR_RMA_RANGE));
  }
  EXPECT_TRUE(same_bytes(ints(got), ints({20, 40, 60, 80})));
  EXPECT_TRUE(window.holds(ints({1, 20, 31, 41, 1, 60, 71, 81})));
}

WINDOW_TEST(LargeCount, EveryWindowTakesAUnitPastFourGiB, 2,
            kAllocated | kShared | kCreatedOnMalloc) {
  constexpr MPI_Aint kUnit = (MPI_Aint{1} << 32) + 4;
  std::array<int, 2> own{};
  int* base = own.data();
  MPI_Win win = MPI_WIN_NULL;
  if (job.is(kAllocated)) MPI_Win_allocate_c(8, kUnit, MPI_INFO_NULL, job.comm, &base, &win);
  if (job.is(kShared)) MPI_Win_allocate_shared_c(8, kUnit, MPI_INFO_NULL, job.comm, &base, &win);
  if (job.is(kCreated)) MPI_Win_create_c(base, 8, kUnit, MPI_INFO_NULL, job.comm, &win);

  MPI_Aint size = 0;
  MPI_Aint unit = 0;
  int* queried = nullptr;
  MPI_Win_shared_query_c(win, job.rank, &size, &unit, &queried);
  EXPECT_TRUE(size == 8 && unit == kUnit && queried == base) << size << ", " << unit;

  MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
  MPI_Win_fence(0, win);
  EXPECT_EQ(MPI_Put(&job.rank, 1, MPI_INT, job.next(), 0, 1, MPI_INT, win), MPI_SUCCESS);
  EXPECT_TRUE(Outcome(MPI_Put(&job.rank, 1, MPI_INT, job.next(), 1, 1, MPI_INT, win))
                  .is(MPI_ERR_RMA_RANGE));
  MPI_Win_fence(0, win);
  EXPECT_EQ(*base, job.next());
  MPI_Win_free(&win);
}

}  // namespace
}  // namespace mpitest

#endif
