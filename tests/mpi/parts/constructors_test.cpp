#include "mpi/constructors.hpp"

#include <gtest/gtest.h>

#include <limits>
#include <vector>

namespace plumb::mpi {
namespace {

Result<core::LayoutPtr> of_ints(int combiner, const std::vector<std::int64_t>& arguments,
                                std::int64_t extent) {
  const std::array items{
      core::LayoutPtr(core::LayoutPtr(), &core::Layout::of(core::Element::int32))};
  return construct_layout(combiner, arguments, items, extent);
}

TEST(Constructors, ASubarraySelectsItsBlockAndSpansTheArray) {
  // 2 x 3 items of a 4 x 5 array, from (1, 2).
  const auto layout = of_ints(MPI_COMBINER_SUBARRAY, {2, 4, 5, 2, 3, 1, 2, MPI_ORDER_C}, 80);
  ASSERT_TRUE(layout.ok());
  EXPECT_EQ((*layout)->size(), 24);
  EXPECT_EQ((*layout)->extent(), 80);
  EXPECT_EQ(core::measure({layout->get(), 1})->first, 28);
}

TEST(Constructors, ACyclicDistributionEndsWithAShortBlock) {
  // Process 1 of 2 has items 3 to 5 and item 9.
  const auto layout =
      of_ints(MPI_COMBINER_DARRAY, {2, 1, 1, 10, MPI_DISTRIBUTE_CYCLIC, 3, 2, MPI_ORDER_C}, 40);
  ASSERT_TRUE(layout.ok());
  EXPECT_EQ((*layout)->size(), 16);
  EXPECT_EQ(core::measure({layout->get(), 1})->first, 12);
}

TEST(Constructors, EvenlySpacedBlocksOfAListBecomeOneRun) {
  // Ten blocks of two ints, three ints apart, and one that is out of step.
  const auto layout =
      of_ints(MPI_COMBINER_INDEXED_BLOCK, {11, 2, 0, 3, 6, 9, 12, 15, 18, 21, 24, 27, 40}, 168);
  ASSERT_TRUE(layout.ok());
  ASSERT_EQ((*layout)->pieces().size(), 2);
  EXPECT_EQ((*layout)->pieces()[0].run, (core::Run{0, 8, 10, 12}));
  EXPECT_EQ((*layout)->pieces()[1].run, (core::Run{160, 8, 1, 0}));
}

TEST(Constructors, AStructMayGrowByOneMemberAtATime) {
  const core::LayoutPtr member(core::LayoutPtr(), &core::Layout::of(core::Element::int32));
  Result<core::LayoutPtr> layout = member;
  std::int64_t members = 1;
  for (; layout.ok(); ++members) {
    const std::array<std::int64_t, 5> arguments{2, 1, 1, 0, 8 * members};
    layout = construct_layout(MPI_COMBINER_STRUCT, arguments, std::array{*layout, member}, 0);
  }
  EXPECT_EQ(layout.status().code(), Code::limit);
  EXPECT_GT(members, 40000);
}

TEST(Constructors, RefusesAStrideThatOverflows) {
  const auto huge = std::numeric_limits<std::int64_t>::max() / 2;
  EXPECT_EQ(of_ints(MPI_COMBINER_VECTOR, {2, 1, huge}, 8).status().code(), Code::count);
}

}  // namespace
}  // namespace plumb::mpi
