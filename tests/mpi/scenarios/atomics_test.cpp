// Atomics from several ranks on the same cells.

#include <array>

#include "harness/window.hpp"

namespace mpitest {
namespace {

WINDOW_TEST(S06, BulkAndSingleAtomicsLoseNoUpdate, 4, kEveryFlavor) {
  constexpr int kCells = 1024;
  constexpr int kRounds = 1000;
  std::vector<int> expected(kCells);
  const Window window(job, ints(expected), int_cells());
  const std::vector<int> ones(kCells, 1);
  std::vector<int> fetched(kRounds);
  {
    const LockAll epoch(window);
    for (int round = 0; round < kRounds; ++round) {
      MPI_Accumulate(ones.data(), kCells, MPI_INT, 0, window.at(0), kCells, MPI_INT, MPI_SUM,
                     window.handle());
      MPI_Fetch_and_op(ones.data(), &fetched[round], MPI_INT, 0, window.at(0), MPI_SUM,
                       window.handle());
      if (round % 50 == 0) MPI_Win_flush(0, window.handle());
    }
  }
  // One origin's atomics keep their order, so two of its own additions lie between two fetches.
  for (int round = 1; round < kRounds; ++round) ASSERT_GE(fetched[round], fetched[round - 1] + 2);
  if (job.rank == 0) {
    expected.assign(kCells, 4000);
    expected[0] = 8000;
  }
  EXPECT_TRUE(window.holds(ints(expected)));
}

template <class Counter>
void count_by_swapping(const Job& job, MPI_Datatype type) {
  SCOPED_TRACE(sizeof(Counter));
  constexpr MPI_Aint kOffset = 32 + sizeof(Counter);
  Bytes expected = noise(80, 7);
  store(&expected[kOffset], Counter{0});
  const Window window(job, expected);
  const MPI_Aint cell = window.at(0, kOffset);
  {
    const LockAll epoch(window);
    Counter guess = 0;
    Counter found = 0;
    for (int added = 0; added < 50;) {
      const Counter next = guess + 1;
      MPI_Compare_and_swap(&next, &guess, &found, type, 0, cell, window.handle());
      MPI_Win_flush(0, window.handle());
      if (found == guess) ++added;
      guess = found == guess ? next : found;
    }
    const Counter one = 1;
    for (int added = 0; added < 10; ++added) {
      MPI_Fetch_and_op(&one, &found, type, 0, cell, MPI_SUM, window.handle());
      MPI_Win_flush(0, window.handle());
    }
  }
  if (job.rank == 0) store(&expected[kOffset], Counter{240});
  EXPECT_TRUE(window.holds(expected));
}

WINDOW_TEST(S07, SwapsAndAdditionsOfEveryWidthSpareTheirNeighbours, 4, kEveryFlavor) {
  count_by_swapping<std::uint8_t>(job, MPI_UINT8_T);
  count_by_swapping<std::uint16_t>(job, MPI_UINT16_T);
  count_by_swapping<std::uint32_t>(job, MPI_UINT32_T);
  count_by_swapping<std::uint64_t>(job, MPI_UINT64_T);
}

template <class Value>
void locate_extremes(const Job& job, MPI_Datatype type) {
  struct Pair {
    Value value;
    int index;
  };
  // By rank. All tie in the first pair; two tie for each extreme in the second; none in the third.
  constexpr std::array<std::array<Pair, 3>, 4> kOffered{{
      {{{5, 12}, {-3, 21}, {7, 30}}},
      {{{5, 11}, {9, 23}, {-8, 31}}},
      {{{5, 10}, {-3, 20}, {2, 32}}},
      {{{5, 13}, {9, 22}, {11, 33}}},
  }};
  // Three minima, then three maxima.
  const std::vector<Pair> initial{{99, 0}, {99, 0}, {99, 0}, {-99, 0}, {-99, 0}, {-99, 0}};
  const std::vector<Pair> extremes{{5, 10}, {-3, 20}, {-8, 31}, {5, 10}, {9, 22}, {11, 33}};

  const Window window(job, bytes_of(initial), {.unit = sizeof(Pair)});
  {
    const LockAll epoch(window);
    const Pair* const mine = kOffered.at(job.rank).data();
    MPI_Accumulate(mine, 3, type, 0, window.at(0, 0), 3, type, MPI_MINLOC, window.handle());
    MPI_Accumulate(mine, 3, type, 0, window.at(0, 3), 3, type, MPI_MAXLOC, window.handle());
  }
  const Bytes contents = window.settled();
  for (std::size_t cell = 0; cell < extremes.size(); ++cell) {
    const auto found = load<Pair>(&contents[cell * sizeof(Pair)]);
    const Pair& expected = job.rank == 0 ? extremes[cell] : initial[cell];
    EXPECT_TRUE(found.value == expected.value && found.index == expected.index)
        << "pair " << cell << " of " << sizeof(Value) << "-byte values has index " << found.index;
  }
}

WINDOW_TEST(S08, TiesOfMinlocAndMaxlocTakeTheLowerIndex, 4, kEveryFlavor) {
  locate_extremes<short>(job, MPI_SHORT_INT);
  locate_extremes<double>(job, MPI_DOUBLE_INT);
  locate_extremes<long double>(job, MPI_LONG_DOUBLE_INT);
  locate_extremes<int>(job, MPI_2INT);
}

}  // namespace
}  // namespace mpitest
