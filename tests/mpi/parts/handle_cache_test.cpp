#include "mpi/handle_cache.hpp"

#include <gtest/gtest.h>

#include <memory>
#include <vector>

namespace plumb::mpi {
namespace {

TEST(HandleCache, FindsWhatWasInsertedUntilItIsErased) {
  const auto cache = std::make_unique<HandleCache<int, int, true>>();
  int first = 0;
  int second = 0;
  cache->insert(7, &first);
  cache->insert(8, &second);
  EXPECT_EQ(cache->find(7), &first);
  EXPECT_EQ(cache->find(8), &second);
  EXPECT_EQ(cache->find(9), nullptr);
  EXPECT_EQ(cache->find(0), nullptr);

  cache->erase(7);
  EXPECT_EQ(cache->find(7), nullptr);
  EXPECT_EQ(cache->find(8), &second);
}

TEST(HandleCache, LeavesHandlesOutWhenFullAndEvictsNone) {
  const auto cache = std::make_unique<HandleCache<int, int>>();
  std::vector<int> objects(10000);
  std::vector<int> kept;
  for (int handle = 1; handle < std::ssize(objects); ++handle) {
    cache->insert(handle, &objects[handle]);
    if (cache->find(handle) != nullptr) kept.push_back(handle);
  }
  EXPECT_EQ(kept.size(), 2048);
  for (const int handle : kept) ASSERT_EQ(cache->find(handle), &objects[handle]);
}

}  // namespace
}  // namespace plumb::mpi
