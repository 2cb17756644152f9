#include "base/rank_list.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <random>

namespace plumb::core {
namespace {

// Checks it against the plain list, and returns how many strides it takes.
std::size_t strides_of(const std::vector<int>& ranks) {
  RankList list;
  for (const int rank : ranks) list.push_back(rank);
  EXPECT_EQ(list.size(), std::ssize(ranks));
  for (int place = 0; place < list.size(); ++place) EXPECT_EQ(list[place], ranks[place]);
  for (int rank = 0; rank < 400; ++rank) {
    const auto found = std::find(ranks.begin(), ranks.end(), rank);
    EXPECT_EQ(list.place_of(rank).value_or(list.size()), found - ranks.begin()) << rank;
  }
  return list.strides();
}

TEST(RankList, KeepsRangesAndStridesAsOne) {
  EXPECT_EQ(strides_of({}), 0U);
  EXPECT_EQ(strides_of({7}), 1U);
  EXPECT_EQ(strides_of({3, 4, 5, 6}), 1U);
  EXPECT_EQ(strides_of({1, 129, 257, 385}), 1U);
  EXPECT_EQ(strides_of({9, 6, 3, 0}), 1U);
  EXPECT_EQ(strides_of({0, 1, 2, 128, 129, 130}), 2U);
  EXPECT_EQ(RankList::first(100'000).strides(), 1U);
  EXPECT_EQ(RankList::first(100'000).place_of(99'999), 99'999);
}

TEST(RankList, KeepsAnyOrder) {
  std::vector<int> ranks(300);
  std::iota(ranks.begin(), ranks.end(), 0);
  std::shuffle(ranks.begin(), ranks.end(), std::mt19937(1));  // NOLINT(cert-*): repeatable.
  ranks.resize(200);
  EXPECT_LE(strides_of(ranks), ranks.size() / 2);
}

}  // namespace
}  // namespace plumb::core
