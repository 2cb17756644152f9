// Put and get: every offset and small size, large sizes, and layouts.

#include <array>

#include "harness.hpp"

namespace plumb::test {
namespace {

// One copy between a local buffer and a window.
struct Piece {
  std::int64_t local;
  std::int64_t remote;
  std::int64_t bytes;
};

// Puts and then gets the pieces, which do not overlap, and checks every byte around them too.
void expect_pieces_travel(Flavor flavor, const std::vector<Piece>& pieces, std::int64_t span) {
  const auto copied = [&](Data into, const Data& from, bool is_put) {
    for (const Piece& p : pieces) {
      std::memcpy(into.data() + (is_put ? p.remote : p.local),
                  from.data() + (is_put ? p.local : p.remote), p.bytes);
    }
    return into;
  };
  const Data background = pattern(span, -1);
  const Data mine = pattern(span, me);
  // At a known alignment, so that a piece's offsets are its misalignments.
  void* memory = nullptr;
  EXPECT_EQ(posix_memalign(&memory, 4096, span), 0);
  auto* local = static_cast<unsigned char*>(memory);

  const Locked window(flavor, span);
  window.fill(background);
  std::memcpy(local, mine.data(), span);
  for (const Piece& p : pieces) {
    MUST(plumb_put(window, right, window.at(right, p.remote), local + p.local, p.bytes));
  }
  window.settle();
  EXPECT_TRUE(same_bytes(window.base(), copied(background, pattern(span, left), true)));

  window.fill(mine);
  std::memcpy(local, background.data(), span);
  for (const Piece& p : pieces) {
    MUST(plumb_get(window, right, window.at(right, p.remote), local + p.local, p.bytes));
  }
  MUST(plumb_flush_local(window, right));
  EXPECT_TRUE(same_bytes(local, copied(background, pattern(span, right), false)));
  std::free(memory);
}

ON_EACH_FLAVOR(Transfer);

TEST_P(Transfer, EveryOffsetAndSmallSize) {
  constexpr std::int64_t kCell = 192;
  std::vector<Piece> pieces;
  std::int64_t cell = 0;
  for (std::int64_t bytes = 0; bytes <= 72; ++bytes) {
    // Over all sizes, each of the 64 remote offsets also meets each of the 64 local ones.
    for (std::int64_t shift = 0; shift < 64; ++shift, cell += kCell) {
      pieces.push_back({cell + (shift + bytes) % 64, cell + shift, bytes});
    }
  }
  expect_pieces_travel(GetParam(), pieces, cell);
}

TEST_P(Transfer, SizesAroundEachPowerOfTwo) {
  constexpr std::array<std::array<std::int64_t, 3>, 3> kShiftsAndExcess{
      {{0, 0, 0}, {1, 3, 1}, {8, 0, -1}}};
  std::vector<Piece> pieces;
  std::int64_t cell = 0;
  for (std::int64_t power = 128; power <= 256 << 10; power *= 2) {
    for (const auto& [local, remote, excess] : kShiftsAndExcess) {
      pieces.push_back({cell + local, cell + remote, power + excess});
      cell += power + 128;
    }
  }
  expect_pieces_travel(GetParam(), pieces, cell);
}

TEST_P(Transfer, MoreThanAnyStagingBufferHolds) {
  constexpr std::int64_t kBytes = (3 << 20) + 5;
  expect_pieces_travel(GetParam(), {{1, 3, kBytes}}, kBytes + 64);
}

// The other ranks wait, and so poll: on a node the target may copy part of each transfer.
TEST_P(Transfer, LongOnesToATargetThatWaits) {
  constexpr int kRounds = 12;
  constexpr std::int64_t kMost = (2 << 20) + 4099;
  const Locked window(GetParam(), kMost + kRounds);
  const Data source = pattern(kMost + 2 * kRounds, 0);
  for (int round = 0; round < kRounds; ++round) {
    Data back(kMost >> round % 6);
    const unsigned char* sent = &source[2 * round];
    barrier();
    if (me != 0) continue;
    MUST(plumb_put(window, right, window.at(right, round), sent, std::ssize(back)));
    MUST(plumb_flush(window, right));
    MUST(plumb_get(window, right, window.at(right, round), back.data(), std::ssize(back)));
    MUST(plumb_flush(window, right));
    EXPECT_TRUE(same_bytes(sent, back)) << round;
  }
}

TEST_P(Transfer, EveryRankToEveryRank) {
  const Locked window(GetParam(), ranks * sizeof(int));
  std::vector<int> values(ranks);
  for (int rank = 0; rank < ranks; ++rank) {
    values[rank] = 100 * me + rank + 1;
    MUST(plumb_put(window, rank, window.at(rank, me * sizeof(int)), &values[rank], sizeof(int)));
  }
  window.settle();
  for (int rank = 0; rank < ranks; ++rank) {
    EXPECT_EQ(window.load<int>(rank * sizeof(int)), 100 * rank + me + 1);
  }
}

TEST_P(Transfer, ALocalFlushReleasesTheSource) {
  constexpr std::int64_t kBytes = 200'000;
  const Locked window(GetParam(), 2 * kBytes);
  Data expected = pattern(kBytes, left);
  expected.resize(2 * kBytes, 7);

  Data source = pattern(kBytes, me);
  MUST(plumb_put(window, right, window.at(right, 0), source.data(), kBytes));
  MUST(plumb_flush_local(window, right));
  source.assign(kBytes, 7);
  MUST(plumb_put(window, right, window.at(right, kBytes), source.data(), kBytes));
  MUST(plumb_flush_local_all(window));
  source.assign(kBytes, 0);
  window.settle();
  EXPECT_TRUE(same_bytes(window.base(), expected));
}

TEST(CreatedWindow, MayLieAtAnyAddress) {
  Data memory(64 + 16);
  for (int shift = 0; shift < 16; ++shift) {
    std::fill(memory.begin(), memory.end(), 0);
    plumb_window window{};
    MUST(plumb_window_create(world, &memory[shift], 64, nullptr, &window));
    const Data source = pattern(64, me);
    MUST(plumb_fence(window, 0));
    MUST(plumb_put(window, right, 0, source.data(), 64));
    MUST(plumb_fence(window, 0));
    MUST(plumb_window_free(&window));
    Data expected(memory.size());
    std::memcpy(&expected[shift], pattern(64, left).data(), 64);
    EXPECT_EQ(memory, expected);
  }
}

// A layout of 16-bit elements, and the offsets of these as a test works them out.
struct Shape {
  plumb_layout layout;
  std::vector<std::int64_t> offsets;
};

Shape adjacent_shape(std::int64_t count) {
  Shape shape{plumb_contiguous(count, PLUMB_UINT16), {}};
  for (std::int64_t i = 0; i < count; ++i) shape.offsets.push_back(2 * i);
  return shape;
}

// Frees the block, which must not harm the result.
Shape strided_shape(Shape block, std::int64_t count, std::int64_t stride) {
  Shape shape{};
  MUST(plumb_layout_strided(block.layout, count, stride, &shape.layout));
  MUST(plumb_layout_free(&block.layout));
  for (std::int64_t i = 0; i < count; ++i) {
    for (const std::int64_t offset : block.offsets) shape.offsets.push_back(i * stride + offset);
  }
  return shape;
}

Shape indexed_shape(const std::vector<std::int64_t>& offsets,
                    const std::vector<std::int64_t>& lengths) {
  Shape shape{};
  MUST(plumb_layout_indexed(PLUMB_UINT16, std::ssize(offsets), offsets.data(),
                            lengths.empty() ? nullptr : lengths.data(), &shape.layout));
  for (std::size_t i = 0; i < offsets.size(); ++i) {
    for (std::int64_t j = 0; j < (lengths.empty() ? 1 : lengths[i]); ++j) {
      shape.offsets.push_back(offsets[i] + 2 * j);
    }
  }
  return shape;
}

// Puts and gets between every pair of the shapes, which lie within `reach` bytes of their start.
void expect_shapes_travel(Flavor flavor, std::vector<Shape> shapes, std::int64_t reach) {
  const std::int64_t start = reach + 1;
  const std::int64_t span = 2 * start;
  const auto copied = [&](Data into, const Shape& to, const Data& from, const Shape& at) {
    for (std::size_t i = 0; i < to.offsets.size(); ++i) {
      std::memcpy(&into[start + to.offsets[i]], &from[start + at.offsets[i]], 2);
    }
    return into;
  };
  const Data background = pattern(span, -1);
  const Data mine = pattern(span, me);
  const Data lefts = pattern(span, left);
  const Locked window(flavor, span);
  const std::int64_t offset = window.at(right, start);
  for (const Shape& remote : shapes) {
    for (const Shape& local : shapes) {
      SCOPED_TRACE(testing::Message() << &local - &shapes[0] << " to " << &remote - &shapes[0]);
      window.fill(background);
      MUST(plumb_put_layout(window, right, offset, remote.layout, &mine[start], local.layout,
                            nullptr));
      window.settle();
      EXPECT_TRUE(same_bytes(window.base(), copied(background, remote, lefts, local)));

      Data back = background;
      MUST(plumb_get_layout(window, right, offset, remote.layout, &back[start], local.layout,
                            nullptr));
      MUST(plumb_flush(window, right));
      EXPECT_TRUE(same_bytes(back.data(), copied(background, local, mine, local)));
    }
  }
  for (Shape& shape : shapes) MUST(plumb_layout_free(&shape.layout));
}

TEST_P(Transfer, BetweenEveryKindOfLayout) {
  expect_shapes_travel(GetParam(),
                       {adjacent_shape(12), strided_shape(adjacent_shape(1), 12, 5),
                        strided_shape(adjacent_shape(4), 3, -21),
                        strided_shape(strided_shape(adjacent_shape(2), 3, 7), 2, 40),
                        indexed_shape({50, -31, 0, 9}, {5, 4, 0, 3}),
                        strided_shape(indexed_shape({6, 0, 3}, {}), 4, 16)},
                       100);
}

TEST_P(Transfer, LayoutsOfThousandsOfBlocks) {
  constexpr std::int64_t kCount = 6000;
  std::vector<std::int64_t> shuffled(kCount);
  for (std::int64_t i = 0; i < kCount; ++i) shuffled[i] = i * 3571 % kCount * 3;
  expect_shapes_travel(GetParam(),
                       {strided_shape(adjacent_shape(1), kCount, 4), indexed_shape(shuffled, {}),
                        strided_shape(adjacent_shape(kCount / 2), 2, kCount + 3)},
                       4 * kCount);
}

TEST_P(Transfer, ALayoutMayBeFreedWhileInUse) {
  constexpr std::int64_t kCount = 20'000;
  const Locked window(GetParam(), 2 * kCount);
  window.fill(pattern(2 * kCount, me));
  Shape spread = strided_shape(adjacent_shape(1), kCount, 4);
  Data result(4 * kCount);
  MUST(plumb_get_layout(window, right, window.at(right, 0), plumb_contiguous(kCount, PLUMB_UINT16),
                        result.data(), spread.layout, nullptr));
  MUST(plumb_layout_free(&spread.layout));
  MUST(plumb_flush(window, right));

  const Data rights = pattern(2 * kCount, right);
  Data expected(result.size());
  for (std::int64_t i = 0; i < kCount; ++i) std::memcpy(&expected[4 * i], &rights[2 * i], 2);
  EXPECT_TRUE(same_bytes(result.data(), expected));
}

}  // namespace
}  // namespace plumb::test
