#include "window/origin/region_cache.hpp"

#include "two_ranks.hpp"

namespace plumb::core {
namespace {

class RegionCacheTest : public TwoRanks {
 protected:
  static constexpr std::uint64_t kRegionBytes = 4 * kMiB;  // So that each has a chunk of its own.

  RegionCacheTest() : TwoRanks(true) {}

  void put_target_on_node() { targets_[kTarget].control = target_.served.control; }
  std::byte* attach_new() {
    auto* memory = static_cast<std::byte*>(*heap_allocate(kRegionBytes, {}));
    EXPECT_TRUE(target_.served.regions.attach(address_of(memory), kRegionBytes).ok());
    return memory;
  }
  void detach_and_free(std::byte* memory) {
    EXPECT_TRUE(target_.served.regions.detach(address_of(memory)).ok());
    ++target_.served.control->generation;
    EXPECT_TRUE(heap_free(memory).ok());
  }
  Result<RegionCache::Resolution> resolve(const std::byte* at, std::size_t bytes = 8) {
    access_ = access_of(Verb::put, address_of(at), Bytes(memory_).first(bytes));
    return cache_.resolve(kTarget, access_);
  }
  // Where this process's own mapping of the target's `at` lies.
  std::byte* mapped(const std::byte* at) {
    const MappedMemory memory = resolve(at)->memory.value_or(MappedMemory());
    return pointer_to(address_of(memory.base) + address_of(at));
  }
  std::uint64_t bytes_sent() const { return team_.peer(kTarget).bytes_drained; }

  Access access_;
  PeerMappings mappings_;
  RegionCache cache_{team_, targets_, local_, routes_, completion_, mappings_, false};
};

TEST_F(RegionCacheTest, AnotherNodeAsksOnlyAheadOfSeveralRecords) {
  ASSERT_TRUE(resolve(memory_.data()).ok());
  EXPECT_TRUE(access_.checked_by_target);
  EXPECT_EQ(bytes_sent(), 0U);
  EXPECT_EQ(resolve(memory_.data(), kMiB).status().code(), Code::range);
}

TEST_F(RegionCacheTest, AsksOnceUntilADetach) {
  put_target_on_node();
  std::byte* const region = attach_new();
  std::byte* const here = mapped(region);
  ASSERT_NE(here, region);
  *here = std::byte{3};
  EXPECT_EQ(*region, std::byte{3});
  const std::uint64_t sent = bytes_sent();
  EXPECT_EQ(mapped(region + 100), here + 100);
  EXPECT_EQ(bytes_sent(), sent);
  detach_and_free(region);
  EXPECT_EQ(resolve(region).status().code(), Code::range);
}

TEST_F(RegionCacheTest, UnmapsWhatTheTargetHasFreedAndNothingElse) {
  put_target_on_node();
  std::byte* const stays = attach_new();
  std::byte* const goes = attach_new();
  const auto mapping_of = [this](const std::byte* region) {
    const auto key = ChunkKey::of(region, 1, *target_.served.process_stripes).value_or(ChunkKey());
    return std::weak_ptr(mappings_.map(key, address_of(region), 1).value_or(PeerMemory()).mapping);
  };
  mapped(stays);
  mapped(goes);
  const auto kept = mapping_of(stays);
  const auto dropped = mapping_of(goes);
  ASSERT_FALSE(dropped.expired());

  std::byte* const next = attach_new();
  detach_and_free(goes);
  mapped(next);
  EXPECT_TRUE(dropped.expired());
  EXPECT_FALSE(kept.expired());
  detach_and_free(stays);
  detach_and_free(next);
}

}  // namespace
}  // namespace plumb::core
