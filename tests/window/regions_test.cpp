#include "window/shared/regions.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace plumb::core {
namespace {

TEST(Regions, RefuseAnOverlapUnlessItIsAllowed) {
  RegionTable table;
  ASSERT_FALSE(*table.attach(100, 8));
  EXPECT_EQ(table.attach(104, 8).status().code(), Code::attach);
  EXPECT_EQ(table.attach(96, 5).status().code(), Code::attach);
  EXPECT_FALSE(table.covers(100, 9));
  EXPECT_TRUE(*table.attach(104, 8, true));
  EXPECT_TRUE(table.covers(100, 12));
}

TEST(Regions, AreWholeAgainWhenAnInnerAttachmentEnds) {
  RegionTable table;
  ASSERT_TRUE(table.attach(100, 64).ok());
  ASSERT_TRUE(table.attach(116, 8, true).ok());
  ASSERT_TRUE(table.detach(116).ok());
  EXPECT_EQ(table.find(120)->first, 100);
  EXPECT_EQ(table.find(120)->bytes, 64);
}

TEST(Regions, CoverExactlyWhatSomeAttachmentCovers) {
  RegionTable table;
  std::multiset<std::pair<std::uint64_t, std::uint64_t>> model;
  std::minstd_rand random(1);  // NOLINT(cert-msc*)
  for (int step = 0; step < 20000; ++step) {
    const std::uint64_t first = 1 + random() % 16;
    if (random() % 8 >= model.size()) {
      const std::uint64_t bytes = random() % 8;
      ASSERT_TRUE(table.attach(first, bytes, true).ok());
      model.emplace(first, bytes);
    } else {
      const auto shortest = model.lower_bound({first, 0});
      const bool attached = shortest != model.end() && shortest->first == first;
      ASSERT_EQ(table.detach(first).ok(), attached);
      if (attached) model.erase(shortest);
    }
    for (std::uint64_t address = 0; address < 25; ++address) {
      const bool covered = std::any_of(model.begin(), model.end(), [&](const auto& attachment) {
        return address - attachment.first < attachment.second;
      });
      ASSERT_EQ(table.covers(address, 1), covered) << "step " << step;
    }
  }
}

}  // namespace
}  // namespace plumb::core
