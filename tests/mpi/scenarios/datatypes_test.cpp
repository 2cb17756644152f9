// Derived datatypes.

#include <array>
#include <cstddef>
#include <numeric>

#include "harness/refusal.hpp"

namespace mpitest {
namespace {

WINDOW_TEST(S09, TwoRanksReplaceEachOthersSubarrayAtOnce, 2, kEveryFlavor) {
  constexpr std::array kWhole{512, 512};
  constexpr std::array kPatch{200, 300};
  constexpr std::array kStart{5, 7};
  constexpr int kCount = kPatch[0] * kPatch[1];
  const Type patch(MPI_Type_create_subarray, 2, kWhole.data(), kPatch.data(), kStart.data(),
                   MPI_ORDER_C, MPI_DOUBLE);
  std::vector<double> expected(std::size_t{512} * 512, -1);
  const Window window(job, bytes_of(expected));

  const int peer = job.next();
  std::vector<double> sent(kCount);
  std::iota(sent.begin(), sent.end(), 0.5 * job.rank);
  std::vector<double> received(kCount);
  {
    const LockAll epoch(window);
    MPI_Accumulate(sent.data(), kCount, MPI_DOUBLE, peer, window.at(peer), 1, patch.handle(),
                   MPI_REPLACE, window.handle());
    MPI_Win_flush(peer, window.handle());
    MPI_Get(received.data(), kCount, MPI_DOUBLE, peer, window.at(peer), 1, patch.handle(),
            window.handle());
  }
  EXPECT_TRUE(same_bytes(bytes_of(received), bytes_of(sent)));
  for (int index = 0; index < kCount; ++index) {
    const int row = kStart[0] + index / kPatch[1];
    const int column = kStart[1] + index % kPatch[1];
    expected[row * kWhole[1] + column] = 0.5 * peer + index;
  }
  EXPECT_TRUE(window.holds(bytes_of(expected)));
}

WINDOW_TEST(S10, NegativeStrideIsCheckedAtItsLowEnd, 2, kEveryFlavor) {
  const Window window(job, ints({0, 0, 0, 0, 0, 0, 0, 0}), int_cells());
  const Type backward(MPI_Type_vector, 4, 1, -2, MPI_INT);
  const int peer = job.next();
  const std::array sent{1, 2, 3, 4};
  const auto put_at = [&](MPI_Aint cell) {
    return MPI_Put(sent.data(), 4, MPI_INT, peer, window.at(peer, cell), 1, backward.handle(),
                   window.handle());
  };
  {
    const LockAll epoch(window);
    put_at(6);
    MPI_Win_flush(peer, window.handle());
    EXPECT_TRUE(
        attempt_at_target(job, window, peer, [&] { return put_at(5); }).is(MPI_ERR_RMA_RANGE));
  }
  EXPECT_TRUE(window.holds(ints({4, 0, 3, 0, 2, 0, 1, 0})));
}

WINDOW_TEST(S11, AccumulateFromAbsoluteAddresses, 2, kEveryFlavor) {
  const Window window(job, ints({100, 200, 300, 400}), int_cells());
  const int on_stack = 1;
  const std::vector<int> on_heap{2, 3};
  const std::array lengths{1, 2};
  const std::array addresses{address_of(&on_stack), address_of(on_heap.data())};
  const Type absolute(MPI_Type_create_hindexed, 2, lengths.data(), addresses.data(), MPI_INT);
  {
    const LockAll epoch(window);
    MPI_Accumulate(MPI_BOTTOM, 1, absolute.handle(), job.next(), window.at(job.next(), 1), 3,
                   MPI_INT, MPI_SUM, window.handle());
  }
  EXPECT_TRUE(window.holds(ints({100, 201, 302, 403})));
}

WINDOW_TEST(S11, PutOfResizedStructsLeavesTheGaps, 2, kEveryFlavor) {
  constexpr std::size_t kExtent = 24;
  const std::array lengths{1, 1};
  const std::array<MPI_Aint, 2> offsets{0, 8};
  const std::array<MPI_Datatype, 2> fields{MPI_CHAR, MPI_DOUBLE};
  const Type record(MPI_Type_create_struct, 2, lengths.data(), offsets.data(), fields.data());
  const Type spaced(MPI_Type_create_resized, record.handle(), 0, kExtent);

  Bytes expected = noise(3 * kExtent, 1);
  const Window window(job, expected);
  const Bytes sent = noise(3 * kExtent, 2);
  {
    const LockAll epoch(window);
    MPI_Put(sent.data(), 3, spaced.handle(), job.next(), window.at(job.next()), 3, spaced.handle(),
            window.handle());
  }
  for (std::size_t byte = 0; byte < sent.size(); ++byte) {
    const std::size_t within = byte % kExtent;
    if (within == 0 || (within >= 8 && within < 16)) expected[byte] = sent[byte];
  }
  EXPECT_TRUE(window.holds(expected));
}

}  // namespace
}  // namespace mpitest
