#include "datatype/layout.hpp"

#include <gtest/gtest.h>

#include <limits>
#include <numeric>
#include <random>
#include <vector>

#include "datatype/cursor.hpp"

namespace plumb::core {
namespace {

using Offsets = std::vector<std::int64_t>;
using Runs = std::vector<Run>;
constexpr std::int64_t kHighest = std::numeric_limits<std::int64_t>::max();

LayoutPtr plain(Element element) { return Layout::of(element).shared_from_this(); }

LayoutPtr made(const std::vector<LayoutPart>& parts, std::int64_t extent) {
  auto layout = Layout::make(parts, extent);
  EXPECT_TRUE(layout.ok()) << layout.status().message();
  return layout.ok() ? *layout : plain(Element::byte);
}

Code refusal(const std::vector<LayoutPart>& parts) {
  return Layout::make(parts, 0).status().code();
}

Runs runs_of(const LayoutPtr& layout, std::uint64_t count = 1) {
  Runs runs;
  for (Cursor cursor({layout.get(), count}); !cursor.done();) runs.push_back(cursor.next(kHighest));
  return runs;
}

void list_bytes(const Run& run, Offsets& offsets) {
  for (std::int64_t row = 0; row < static_cast<std::int64_t>(run.count); ++row) {
    for (std::int64_t byte = 0; byte < static_cast<std::int64_t>(run.block); ++byte) {
      offsets.push_back(run.offset + row * run.stride + byte);
    }
  }
}

// A layout beside the offset of each of its bytes, worked out the naive way.
struct Sample {
  LayoutPtr layout;
  Offsets offsets;

  void list_items(std::int64_t at, std::int64_t items, Offsets& list) const {
    for (std::int64_t item = 0; item < items; ++item) {
      for (const auto offset : offsets) list.push_back(at + item * layout->extent() + offset);
    }
  }
  Offsets of_items(std::int64_t items) const {
    Offsets list;
    list_items(0, items, list);
    return list;
  }
};

class RandomLayouts : public testing::Test {
 protected:
  std::int64_t between(std::int64_t low, std::int64_t high) {
    return std::uniform_int_distribution(low, high)(random_);
  }
  // Half the time the value that lets blocks merge or strides fold.
  std::int64_t often(std::int64_t value) { return between(0, 1) == 0 ? value : between(-20, 40); }

  Sample sample(int depth) {
    if (depth == 0) {
      const Sample leaves[] = {{plain(Element::byte), {0}},
                               {plain(Element::int16), {0, 1}},
                               {plain(Element::short_int), {0, 1, 4, 5, 6, 7}}};
      return leaves[between(0, 2)];
    }
    Sample result;
    std::vector<LayoutPart> parts;
    std::int64_t end = 0;
    for (auto left = between(0, 1) == 0 ? 1 : between(0, 6); left > 0; --left) {
      const Sample item = sample(static_cast<int>(between(0, depth - 1)));
      const std::int64_t count = between(0, 9) == 0 ? 0 : between(1, 3);
      const std::int64_t length = between(1, 2);
      const std::int64_t offset = often(end);
      const std::int64_t stride = often(length * item.layout->extent());
      parts.push_back({offset, static_cast<std::uint64_t>(count), stride,
                       static_cast<std::uint64_t>(length), item.layout});
      for (std::int64_t block = 0; block < count; ++block) {
        item.list_items(offset + block * stride, length, result.offsets);
      }
      end = offset + count * stride;
    }
    result.layout = made(parts, often(end));
    return result;
  }

 private:
  std::mt19937_64 random_{20};
};

TEST_F(RandomLayouts, WalkAndMeasureLikeANaiveFlattening) {
  for (int round = 0; round < 1500; ++round) {
    SCOPED_TRACE(round);
    const Sample tried = sample(1 + round % 4);
    const std::int64_t items = between(0, 3);
    const Shape shape{tried.layout.get(), static_cast<std::uint64_t>(items)};
    const Offsets expected = tried.of_items(items);

    Offsets walked;
    for (Cursor cursor(shape); !cursor.done();) {
      const auto limit = static_cast<std::uint64_t>(between(1, round % 2 == 0 ? 9 : 500));
      const core::Run run = cursor.next(limit);
      ASSERT_TRUE(run.bytes() > 0 && run.bytes() <= limit);
      list_bytes(run, walked);
    }
    ASSERT_EQ(walked, expected);

    const Footprint footprint = *measure(shape);
    ASSERT_EQ(footprint.bytes, expected.size());
    if (expected.empty()) continue;
    ASSERT_EQ(footprint.first, *std::min_element(expected.begin(), expected.end()));
    ASSERT_EQ(footprint.end, *std::max_element(expected.begin(), expected.end()) + 1);
    Offsets in_order(expected.size());
    std::iota(in_order.begin(), in_order.end(), footprint.first);
    ASSERT_EQ(footprint.contiguous, expected == in_order);
    for (const core::Run& run : runs_of(tried.layout, shape.count)) {
      ASSERT_TRUE(footprint.spacing.divides((run.offset - footprint.first) | run.stride));
    }
  }
}

TEST_F(RandomLayouts, ZipPairsTheirBytesInOrder) {
  for (int round = 0; round < 500; ++round) {
    const Sample left = sample(round % 4);
    const Sample right = sample(round / 4 % 4);
    Offsets expected_left = left.of_items(5);
    Offsets expected_right = right.of_items(5);
    const std::size_t bytes = std::min(expected_left.size(), expected_right.size());
    expected_left.resize(bytes);
    expected_right.resize(bytes);

    Cursor a({left.layout.get(), 5});
    Cursor b({right.layout.get(), 5});
    Offsets seen_left;
    Offsets seen_right;
    for (const std::size_t share : {bytes / 3, bytes - bytes / 3}) {
      zip(a, b, share, [&](const core::Run& one, const core::Run& other) {
        EXPECT_TRUE(one.block == other.block && one.count == other.count);
        list_bytes(one, seen_left);
        list_bytes(other, seen_right);
      });
    }
    ASSERT_EQ(seen_left, expected_left) << round;
    ASSERT_EQ(seen_right, expected_right) << round;
  }
}

TEST(Layout, RegularNestingIsOneRun) {
  const LayoutPtr real = plain(Element::float64);
  EXPECT_EQ(runs_of(made({{0, 10, 24, 3, real}}, 240), 2), (Runs{{0, 480, 1, 0}}));

  const LayoutPtr row = made({{56, 1, 0, 300, real}}, 4096);
  const LayoutPtr patch = made({{5 * 4096, 1, 0, 200, row}}, 512 * 4096);
  EXPECT_EQ(runs_of(patch), (Runs{{5 * 4096 + 56, 2400, 200, 4096}}));
  EXPECT_EQ(runs_of(patch, 3).size(), 3U);

  const LayoutPtr every_second = made({{0, 4, 16, 1, real}}, 64);
  EXPECT_EQ(runs_of(made({{0, 3, 128, 2, every_second}}, 384), 2), (Runs{{0, 8, 48, 16}}));
}

TEST(Layout, IndexedBlocksAreSingleAndMergeWhereTheyAdjoin) {
  const LayoutPtr word = plain(Element::int32);
  const LayoutPtr indexed =
      made({{40, 1, 0, 1, word}, {44, 1, 0, 2, word}, {0, 1, 0, 1, word}, {8, 1, 0, 1, word}}, 64);
  EXPECT_EQ(runs_of(indexed), (Runs{{40, 12, 1, 0}, {0, 4, 1, 0}, {8, 4, 1, 0}}));
  EXPECT_EQ(indexed->footprint().spacing.bytes(), 4U);
}

TEST(Layout, AStridedTransferIsOneVisit) {
  const LayoutPtr vector = made({{0, 1024, 16, 1, plain(Element::float64)}}, 0);
  Cursor target({vector.get(), 1});
  Cursor origin({&Layout::of(Element::float64), 1024});
  Runs visited;
  zip(target, origin, 8192, [&](const core::Run& a, const core::Run& b) {
    visited.insert(visited.end(), {a, b});
  });
  EXPECT_EQ(visited, (Runs{{0, 8, 1024, 16}, {0, 8, 1024, 8}}));
  EXPECT_TRUE(target.done() && origin.done());
}

TEST(Layout, HasAnElementOnlyIfAllItsDataDoes) {
  const LayoutPart integer{0, 1, 0, 1, plain(Element::int32)};
  const LayoutPart real{4, 1, 0, 1, plain(Element::float32)};
  const LayoutPart no_reals{4, 0, 0, 1, plain(Element::float32)};
  EXPECT_EQ(made({no_reals, integer, integer}, 8)->element(), Element::int32);
  EXPECT_EQ(made({integer, real, integer}, 8)->element(), std::nullopt);
  EXPECT_EQ(made({no_reals}, 8)->element(), std::nullopt);
}

TEST(Layout, ElementwiseHoldsWholePairsAndCanOutliveItsSource) {
  LayoutPtr pairs = made({{0, 2, 64, 3, plain(Element::double_int)}}, 128);
  EXPECT_EQ(pairs->size(), 6U * 12);
  const LayoutPtr whole = pairs->elementwise().shared_from_this();
  pairs.reset();
  EXPECT_EQ(runs_of(whole), (Runs{{0, 48, 2, 64}}));
  EXPECT_EQ(whole->element(), Element::double_int);
}

TEST(Layout, IsAsSmallAsItsDescription) {
  LayoutPtr layout = plain(Element::byte);
  for (int level = 0; level < 38; ++level) {
    const std::int64_t extent = layout->extent();
    layout = made({{0, 1, 0, 1, layout}, {2 * extent, 1, 0, 1, layout}}, 3 * extent);
    ASSERT_LE(layout->pieces().size(), 8U);
  }
  EXPECT_EQ(layout->size(), std::uint64_t{1} << 38);
  Cursor cursor({layout.get(), 1});
  for (const std::int64_t offset : {0, 2, 6, 8, 18}) EXPECT_EQ(cursor.next(64).offset, offset);
}

TEST(Layout, OnlyIrregularDepthIsLimited) {
  LayoutPtr layout = made({{0, 2, 3, 1, plain(Element::byte)}}, 0);
  for (int level = 0; level < 5000; ++level) layout = made({{1, 1, 0, 1, layout}}, 0);
  EXPECT_EQ(runs_of(layout), (Runs{{5000, 1, 2, 3}}));

  const LayoutPart filler{-9, 2, 3, 1, plain(Element::byte)};
  const auto deeper = [&] {
    return std::vector<LayoutPart>{filler, filler, {1, 1, 0, 1, layout}, filler, filler};
  };
  for (std::size_t level = 0; level < kMaxLayoutDepth; ++level) layout = made(deeper(), 0);
  EXPECT_EQ(runs_of(layout).size(), 4 * kMaxLayoutDepth + 1);
  EXPECT_EQ(refusal(deeper()), Code::limit);
}

TEST(Layout, RefusesOverflow) {
  const LayoutPtr real = plain(Element::float64);
  const std::uint64_t many = std::uint64_t{1} << 60;
  EXPECT_EQ(refusal({{0, 1, 0, many, real}}), Code::count);
  EXPECT_EQ(refusal({{0, many, 0, 1, real}}), Code::count);
  EXPECT_EQ(refusal({{0, 3, -kHighest, 1, real}}), Code::count);
  EXPECT_EQ(refusal({{kHighest - 7, 1, 0, 1, real}}), Code::count);
  EXPECT_EQ(refusal({{-kHighest, 1, 0, 1, real}, {0, 1, 0, 1, real}}), Code::count);
  EXPECT_EQ(refusal({{0, many / 2, 0, 1, real}, {0, many / 2, 0, 1, real}}), Code::count);
  EXPECT_EQ(refusal({{0, 1, 0, 1, nullptr}}), Code::argument);

  EXPECT_TRUE(measure({real.get(), many - 1}).ok());
  EXPECT_EQ(measure({real.get(), many}).status().code(), Code::count);
  EXPECT_EQ(measure({real.get(), ~std::uint64_t{0}}).status().code(), Code::count);
  EXPECT_EQ(measure({made({}, 8).get(), ~std::uint64_t{0}})->bytes, 0U);
}

}  // namespace
}  // namespace plumb::core
