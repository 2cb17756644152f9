#include "window/shared/stripe_directory.hpp"

#include <gtest/gtest.h>

#include <cstring>
#include <thread>

#include "lone_target.hpp"

namespace plumb::core {
namespace {

class StripeDirectoryTest : public testing::Test {
 protected:
  static constexpr std::uint64_t kSegmentBytes = 40'000;

  Stripe* stripe_of(const std::byte* byte) const {
    return &directory_.find(address_of(byte)).view.at(address_of(byte));
  }

  StripeDirectory directory_;
  std::shared_ptr<const ProcessStripes> process_ = *directory_.process_stripes();
  std::shared_ptr<const NodeBlock> block_ = directory_.add(block_of({2, 5, 6}, 8, kSegmentBytes));
};

TEST_F(StripeDirectoryTest, FindsASegmentsOwnStripesToTheByte) {
  for (std::size_t i = 0; i < 3; ++i) {
    for (const std::uint64_t offset : {0UL, 16'383UL, 16'384UL, kSegmentBytes - 1}) {
      EXPECT_EQ(stripe_of(block_->segment(i) + offset), &block_->control(i).stripes.at(offset));
    }
  }
  const StripeRange middle = directory_.find(address_of(block_->segment(1)) + 7);
  EXPECT_EQ(middle.first, address_of(block_->segment(1)));
  EXPECT_EQ(middle.end, address_of(block_->segment(2)));
}

TEST_F(StripeDirectoryTest, AllOtherMemorySharesOneTable) {
  const std::uintptr_t first = block_->first();
  const std::uintptr_t end = block_->end();
  EXPECT_EQ(directory_.find(first - 1).view.table, process_->table());
  EXPECT_EQ(directory_.find(first - 1).end, first);
  EXPECT_EQ(directory_.find(end).first, end);
  block_.reset();
  EXPECT_TRUE(directory_.find(first).holds(first - 1, end - first + 2));
  EXPECT_EQ(*directory_.process_stripes(), process_);
}

TEST(StripeHold, HasAllTheStripesOfItsBytesOrNone) {
  constexpr std::uint64_t kGranule = Stripes::kGranule.bytes();
  Stripes table{};
  const StripeView view{&table, 1};
  const auto can_hold = [&](std::uint64_t position, std::uint64_t bytes) {
    return static_cast<bool>(StripeHold(view, position - view.shift, bytes, 7));
  };
  {
    const StripeHold third_and_fourth(view, 3 * kGranule - 2, 2, 7);
    ASSERT_TRUE(third_and_fourth);
    EXPECT_FALSE(can_hold(kGranule, kGranule + 1));
    EXPECT_FALSE(can_hold(4 * kGranule - 1, 1));
    EXPECT_TRUE(can_hold(kGranule, kGranule));
    EXPECT_TRUE(can_hold(4 * kGranule, 6 * kGranule));
  }
  EXPECT_TRUE(can_hold(kGranule, Stripes::kCount * kGranule));
  EXPECT_FALSE(can_hold(kGranule + 1, Stripes::kCount * kGranule));
}

// One thread adds through a window over all three segments, and one through each segment's own.
TEST_F(StripeDirectoryTest, UpdatesThroughOverlappingWindowsExcludeEachOther) {
  constexpr int kRounds = 300;
  const std::vector<std::int64_t> ones(3 * kSegmentBytes / 8, 1);
  const auto add = [&ones](const MappedMemory& memory, std::uint64_t bytes) {
    for (int round = 0; round < kRounds; ++round) {
      Updater updater(memory, 1, Element::int64, Op::sum);
      EXPECT_TRUE(updater.apply({.block = bytes, .count = 1}, std::as_bytes(std::span(ones)).data(),
                                nullptr));
    }
  };
  std::thread across(add, MappedMemory{block_->segment(0), {.end = 0}, &directory_},
                     3 * kSegmentBytes);
  for (std::size_t i = 0; i < 3; ++i)
    add({block_->segment(i), {block_->stripes(i)}}, kSegmentBytes);
  across.join();

  std::vector<std::int64_t> sums(ones.size());
  std::memcpy(sums.data(), block_->segment(0), 3 * kSegmentBytes);
  EXPECT_EQ(std::count(sums.begin(), sums.end(), 2 * kRounds), std::ssize(sums));
}

}  // namespace
}  // namespace plumb::core
