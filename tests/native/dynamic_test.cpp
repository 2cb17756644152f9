// Regions that come and go in a dynamic window.

#include <cstdlib>
#include <fstream>

#include "harness.hpp"

namespace plumb::test {
namespace {

// Has memory to attach, from malloc or from plumb, and an empty window under plumb_lock_all().
class Regions : public EachFlavor {
 protected:
  static constexpr std::int64_t kRegion = 24;
  static constexpr std::int64_t kRegions = 3000;

  void SetUp() override {
    void* made = nullptr;
    if (GetParam() == Flavor::dynamic_on_heap) {
      MUST(plumb_alloc(kRegions * kRegion, 0, nullptr, &made));
    } else {
      made = std::malloc(kRegions * kRegion);
    }
    memory = static_cast<unsigned char*>(std::memset(made, 0, kRegions * kRegion));
    std::vector<std::int64_t> starts(ranks, address_of(memory));
    MUST(plumb_all_gather(world, &starts[me], starts.data(), sizeof starts[me]));
    remote = starts[right];
    MUST(plumb_window_create_dynamic(world, nullptr, &window));
    MUST(plumb_lock_all(window, 0));
  }

  void TearDown() override {
    MUST(plumb_unlock_all(window));
    MUST(plumb_window_free(&window));
    if (GetParam() == Flavor::dynamic_on_malloc) return std::free(memory);
    MUST(plumb_free(memory));
  }

  plumb_status put_and_flush(std::int64_t byte, const Data& data) const {
    const plumb_status status =
        plumb_put(window, right, remote + byte, data.data(), std::ssize(data));
    return status != PLUMB_OK ? status : plumb_flush(window, right);
  }

  void meet() const {
    MUST(plumb_sync(window));
    barrier();
    MUST(plumb_sync(window));
  }

  plumb_window window{};
  unsigned char* memory = nullptr;
  std::int64_t remote = 0;  // The same memory on the right.
};
INSTANTIATE_TEST_SUITE_P(, Regions,
                         testing::Values(Flavor::dynamic_on_malloc, Flavor::dynamic_on_heap),
                         flavor_name);

TEST_P(Regions, ThousandsAreAttachedAndDetachedInAnyOrder) {
  for (std::int64_t i = 0; i < kRegions; ++i) {
    MUST(plumb_window_attach(window, memory + i * 1777 % kRegions * kRegion, kRegion));
  }
  meet();
  const Data source = pattern(kRegions * kRegion, me);
  for (std::int64_t at = 0; at < kRegions * kRegion; at += kRegion) {
    MUST(plumb_put(window, right, remote + at, &source[at], kRegion));
  }
  MUST(plumb_flush(window, right));
  meet();
  EXPECT_TRUE(same_bytes(memory, pattern(kRegions * kRegion, left)));
  for (std::int64_t i = 0; i < kRegions; ++i) {
    MUST(plumb_window_detach(window, memory + i * 911 % kRegions * kRegion));
  }
}

TEST_P(Regions, DetachedMemoryIsNeverWritten) {
  MUST(plumb_window_attach(window, memory + 64, 64));
  for (int round = 0; round < 5; ++round) {
    MUST(plumb_window_attach(window, memory, kRegion));
    meet();
    MUST(put_and_flush(0, pattern(kRegion, round)));
    meet();
    MUST(plumb_window_detach(window, memory));
    meet();
    REFUSED(put_and_flush(0, Data(kRegion, 1)), PLUMB_ERR_RANGE);
    MUST(put_and_flush(64, pattern(64, round)));
    meet();
    EXPECT_TRUE(same_bytes(memory, pattern(kRegion, round)));
    EXPECT_TRUE(same_bytes(memory + 64, pattern(64, round)));
  }
}

TEST_P(Regions, AnAccessAcrossAGapChangesNothing) {
  MUST(plumb_window_attach(window, memory, 16));
  MUST(plumb_window_attach(window, memory + 17, 15));
  meet();
  REFUSED(put_and_flush(0, Data(32, 1)), PLUMB_ERR_RANGE);
  meet();
  EXPECT_TRUE(same_bytes(memory, Data(32)));
}

TEST_P(Regions, ALayoutMaySpanSeveral) {
  for (std::int64_t i = 0; i < 4; ++i) MUST(plumb_window_attach(window, memory + 100 * i, 8));
  meet();
  plumb_layout spread{};
  MUST(plumb_layout_strided(plumb_contiguous(8, PLUMB_BYTE), 4, 100, &spread));
  const Data source(32, 5);
  MUST(plumb_put_layout(window, right, remote, spread, source.data(),
                        plumb_contiguous(32, PLUMB_BYTE), nullptr));
  MUST(plumb_flush(window, right));
  MUST(plumb_layout_free(&spread));
  meet();
  Data expected(400);
  for (std::int64_t i = 0; i < 4; ++i) std::memset(&expected[100 * i], 5, 8);
  EXPECT_TRUE(same_bytes(memory, expected));
}

TEST_P(Regions, BadAttachesAndDetachesAreRefused) {
  MUST(plumb_window_attach(window, memory + 32, 32));
  REFUSED(plumb_window_attach(window, memory + 32, 32), PLUMB_ERR_ATTACH, "overlap");
  REFUSED(plumb_window_attach(window, memory, 33), PLUMB_ERR_ATTACH);
  REFUSED(plumb_window_attach(window, memory + 63, 8), PLUMB_ERR_ATTACH);
  REFUSED(plumb_window_attach(window, memory, 128), PLUMB_ERR_ATTACH);
  REFUSED(plumb_window_attach(window, nullptr, 8), PLUMB_ERR_ARGUMENT);
  REFUSED(plumb_window_attach(window, memory, -1), PLUMB_ERR_SIZE);
  REFUSED(plumb_window_attach(window, memory + 64, INT64_MAX), PLUMB_ERR_SIZE);
  REFUSED(plumb_window_detach(window, memory + 33), PLUMB_ERR_ATTACH);
  REFUSED(plumb_window_detach(window, nullptr), PLUMB_ERR_ATTACH);
  meet();
  MUST(put_and_flush(32, Data(32, 1)));
  meet();
  MUST(plumb_window_detach(window, memory + 32));
  REFUSED(plumb_window_detach(window, memory + 32), PLUMB_ERR_ATTACH);
}

TEST_P(Regions, BelongToDynamicWindowsAlone) {
  const Exposed fixed(Flavor::allocated, 64);
  REFUSED(plumb_window_attach(fixed, memory, 8), PLUMB_ERR_FLAVOR);
  REFUSED(plumb_window_detach(fixed, fixed.base()), PLUMB_ERR_FLAVOR);
  void* base = nullptr;
  std::int64_t bytes = 0;
  REFUSED(plumb_window_segment(window, me, &base, &bytes), PLUMB_ERR_FLAVOR);
}

// The address space that this process spends on plumb's shared memory.
std::int64_t shared_bytes_mapped() {
  std::int64_t bytes = 0;
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    if (line.find("memfd:plumb") == std::string::npos) continue;
    std::size_t dash = 0;
    const std::uint64_t first = std::stoull(line, &dash, 16);
    bytes += static_cast<std::int64_t>(std::stoull(line.substr(dash + 1), nullptr, 16) - first);
  }
  return bytes;
}

// Attaches `count` new regions, puts into those on the right, and detaches and frees them.
void use_regions_once(const Locked& window, std::size_t count, std::int64_t bytes) {
  std::vector<void*> regions(count);
  for (void*& region : regions) {
    MUST(plumb_alloc(bytes, 0, nullptr, &region));
    MUST(plumb_window_attach(window, region, bytes));
    std::memset(region, 0, sizeof ranks);
  }
  std::vector<void*> all(count * ranks);
  MUST(plumb_all_gather(world, regions.data(), all.data(), std::ssize(regions) * sizeof(void*)));
  for (std::size_t i = 0; i < count; ++i) {
    MUST(plumb_put(window, right, address_of(all[right * count + i]), &ranks, sizeof ranks));
  }
  window.settle();
  for (void* region : regions) {
    EXPECT_EQ(*static_cast<int*>(region), ranks);
    MUST(plumb_window_detach(window, region));
    MUST(plumb_free(region));
  }
  barrier();
}

// A round's regions are large ones, or so small that they share their mappings.
TEST(RegionsOnHeap, S44AreUnmappedByTheOriginsNextOperation) {
  constexpr std::int64_t kRoundBytes = 48 << 20;
  constexpr std::int64_t kKeptByOwnHeap = 16 << 20;
  const Locked window(Flavor::dynamic_on_heap, 64);
  const std::int64_t before = shared_bytes_mapped();
  for (const int count : {1, 1, 1, 8, 192, 192}) {
    use_regions_once(window, count, kRoundBytes / count);
    MUST(plumb_put(window, right, window.at(right, 0), &count, sizeof count));
    MUST(plumb_flush(window, right));
    EXPECT_LE(shared_bytes_mapped() - before, kKeptByOwnHeap) << count << " regions";
  }
}

}  // namespace
}  // namespace plumb::test
