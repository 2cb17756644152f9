#include "window/shared/rank_map.hpp"

#include <gtest/gtest.h>

#include <thread>

namespace plumb::core {
namespace {

TEST(RankMap, ThreadsFindWholeValuesInTheirPlacesWhileItGrows) {
  constexpr int kRanks = 2000;
  constexpr int kStride = 1024;
  RankMap<int> map;
  EXPECT_EQ(map.find(0), nullptr);
  const int* const first = &map.find_or_add(0, [](int& value) { value = 0; });
  const auto use = [&] {
    for (int rank = 0; rank < kRanks * kStride; rank += kStride) {
      const int* value = map.find(rank);
      if (value == nullptr) value = &map.find_or_add(rank, [rank](int& made) { made = -rank; });
      EXPECT_EQ(*value, -rank);
      EXPECT_EQ(map.find(rank + 1), nullptr);
    }
  };
  std::thread other(use);
  use();
  other.join();

  EXPECT_EQ(map.find(0), first);
  EXPECT_EQ(map.find(-1), nullptr);
  int visited = 0;
  map.for_each([&](int rank, int value) { visited += value == -rank ? 1 : 0; });
  EXPECT_EQ(visited, kRanks);
}

}  // namespace
}  // namespace plumb::core
