#include "kernels/copy.hpp"

#include <gtest/gtest.h>

#include <vector>

#include "buffer.hpp"

namespace plumb::core {
namespace {

// Each copy is mirrored by memcpy into a twin, so stray writes show too.
void expect_copies(const std::vector<std::size_t>& sizes, const std::vector<std::size_t>& offsets) {
  const std::size_t room = sizes.back() + offsets.back() + 200;
  PatternBuffer source(room, 1);
  PatternBuffer before(room, 2);
  PatternBuffer actual(room, 2);
  PatternBuffer expected(room, 2);
  for (const std::size_t size : sizes) {
    for (const std::size_t from : offsets) {
      for (const std::size_t to : offsets) {
        copy_bytes(actual.at(to), source.at(from), size);
        std::memcpy(expected.at(to), source.at(from), size);
        ASSERT_TRUE(actual.same_as(expected)) << size << " bytes from " << from << " to " << to;
        std::memcpy(actual.at(to), before.at(to), size);
        std::memcpy(expected.at(to), before.at(to), size);
      }
    }
  }
}

std::vector<std::size_t> span_of(std::size_t first, std::size_t end) {
  std::vector<std::size_t> values;
  for (std::size_t value = first; value < end; ++value) values.push_back(value);
  return values;
}

TEST(CopyBytes, SmallSizesAtEveryPairOfOffsets) { expect_copies(span_of(0, 40), span_of(0, 17)); }

TEST(CopyBytes, EveryHeadAndTailOfTheLoopsInBothDirections) {
  expect_copies({1023, 1024, 1025, 1200}, span_of(0, 34));
  expect_copies(span_of(1024, 1024 + 130), {0, 1, 32, 700});
}

TEST(CopyBytes, LargeSizes) { expect_copies({64 * kKiB + 5, 4 * kMiB + 1}, {1, 3}); }

TEST(CopyBytes, TakesNullForNothingAndStaysInsideOverlappingRanges) {
  copy_bytes(nullptr, nullptr, 0);
  copy_rows(nullptr, 8, nullptr, 8, 8, 0);
  copy_rows(nullptr, 8, nullptr, 8, 0, 5);
  PatternBuffer actual(5000, 1);
  PatternBuffer expected(5000, 1);
  for (const std::size_t size : {12, 100, 4000}) {
    for (const std::size_t from : {97, 103}) {
      copy_bytes(actual.at(100), actual.at(from), size);
      std::memcpy(expected.at(100), actual.at(100), size);
      EXPECT_TRUE(actual.same_as(expected));
    }
  }
}

TEST(CopyRows, EveryBlockSizeWithOddAndNegativeStrides) {
  PatternBuffer source(1024, 1);
  PatternBuffer actual(1024, 2);
  PatternBuffer expected(1024, 2);
  for (std::size_t block = 1; block <= 20; ++block) {
    for (std::size_t count = 0; count <= 9; ++count) {
      for (const std::int64_t stride : {-37, 21, 32}) {
        copy_rows(actual.at(512), stride, source.at(block + count), 24, block, count);
        for (std::size_t row = 0; row < count; ++row) {
          std::memcpy(expected.at(512) + stride * static_cast<std::int64_t>(row),
                      source.at(block + count + 24 * row), block);
        }
        ASSERT_TRUE(actual.same_as(expected)) << count << " x " << block << " by " << stride;
      }
    }
  }
}

TEST(CopyRows, EveryTailOfABlockOfVectors) {
  constexpr std::int64_t kStride = 1103;
  PatternBuffer source(4 * kStride, 1);
  PatternBuffer actual(4 * kStride, 2);
  PatternBuffer expected(4 * kStride, 2);
  for (std::size_t block = 17; block <= 1100; ++block) {
    copy_rows(actual.at(2 * kStride + 3), -kStride, source.at(block % 7), kStride, block, 3);
    for (std::int64_t row = 0; row < 3; ++row) {
      std::memcpy(expected.at((2 - row) * kStride + 3), source.at(block % 7 + row * kStride),
                  block);
    }
    ASSERT_TRUE(actual.same_as(expected)) << block;
  }
}

TEST(CopyShaped, PacksAndUnpacksInPiecesAndFromAddressZero) {
  PatternBuffer source(256, 1);
  PatternBuffer actual(256, 2);
  PatternBuffer expected(256, 2);
  const LayoutPart part{0, 10, 20, 3, Layout::of(Element::int32).shared_from_this()};
  const LayoutPtr relative = *Layout::make({&part, 1}, 0);
  const LayoutPart placed{static_cast<std::int64_t>(address_of(source.at(1))), 1, 0, 1, relative};
  const LayoutPtr absolute = *Layout::make({&placed, 1}, 0);

  Cursor reading({absolute.get(), 1});
  Cursor writing({relative.get(), 1});
  for (const std::size_t piece : {5, 50, 1, 64}) {
    ByteString packed(piece);
    pack(packed, nullptr, reading);
    unpack(actual.at(3), writing, packed);
  }
  for (std::size_t row = 0; row < 10; ++row) {
    std::memcpy(expected.at(3 + 20 * row), source.at(1 + 20 * row), 12);
  }
  EXPECT_TRUE(actual.same_as(expected));
  EXPECT_TRUE(reading.done() && writing.done());
}

TEST(CopyShaped, SkipsThePaddingOfPairs) {
  for (const Element pair : {Element::short_int, Element::double_int, Element::long_double_int}) {
    const Layout& fields = Layout::of(pair);
    PatternBuffer source(256, 1);
    PatternBuffer actual(256, 2);
    PatternBuffer expected(256, 2);
    for (Cursor cursor({&fields, 5}); !cursor.done();) {
      const core::Run field = cursor.next(cursor.block_left());
      std::memcpy(expected.at(3) + field.offset, source.at(1) + field.offset, field.block);
    }
    Cursor to({&fields.elementwise(), 5});
    Cursor from = to;
    copy_shaped(actual.at(3), to, source.at(1), from, 5 * fields.elementwise().size(), pair);
    EXPECT_TRUE(actual.same_as(expected)) << info_of(pair).name;
  }
}

}  // namespace
}  // namespace plumb::core
