#include "kernels/reduce.hpp"

#include <gtest/gtest.h>

#include <climits>
#include <cmath>
#include <limits>
#include <vector>

#include "buffer.hpp"
#include "datatype/element_types.hpp"

namespace plumb::core {
namespace {

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr double kInfinity = std::numeric_limits<double>::infinity();

// Bytes hold any integer, but not every long double, and hardly ever two equal values.
template <class T>
void choose_value(T& value, std::size_t pick) {
  constexpr std::array kReals{0.0, -0.0, 1.0, -2.5, kNan, kInfinity, -kInfinity, 1e-40, 3e38, 0.1};
  if constexpr (kIsComplex<T>) {
    using Part = typename T::value_type;
    value = {static_cast<Part>(pick % 7) - 3, static_cast<Part>(pick % 5) - 1};
  } else if constexpr (kIsLocated<T>) {
    value.value = static_cast<decltype(T::value)>(pick % 3);
    value.index = static_cast<decltype(T::index)>(pick % 11);
  } else if constexpr (kIsReal<T>) {
    value = static_cast<T>(kReals[pick % kReals.size()]);
  } else if (pick % 3 == 0) {
    value = T{};
  }
}

// The sign of zero counts. A NaN's payload does not, nor do the unused bytes of a long double.
template <class T>
bool same_value(const T& a, const T& b) {
  if constexpr (kIsComplex<T>) {
    return same_value(a.real(), b.real()) && same_value(a.imag(), b.imag());
  } else if constexpr (kIsLocated<T>) {
    return same_value(a.value, b.value) && a.index == b.index;
  } else if constexpr (kIsReal<T>) {
    const auto x = static_cast<double>(a);
    const auto y = static_cast<double>(b);
    return std::isnan(x) ? std::isnan(y) : a == b && std::signbit(x) == std::signbit(y);
  } else {
    return std::memcmp(&a, &b, sizeof a) == 0;
  }
}

struct TypedSteps {
  void (*choose)(void* cell, std::size_t pick);
  bool (*same)(const void* a, const void* b);
};

constexpr auto kTypedSteps = element_table([]<Element kElement>() {
  using T = TypeOf<kElement>;
  return TypedSteps{
      [](void* cell, std::size_t pick) { choose_value(*static_cast<T*>(cell), pick); },
      [](const void* a, const void* b) {
        return same_value(*static_cast<const T*>(a), *static_cast<const T*>(b));
      }};
});

// Every variant of one kernel against the single-element one.
void expect_variants_agree(Element element, Op op) {
  const ElementInfo& info = info_of(element);
  const TypedSteps& typed = kTypedSteps[static_cast<std::size_t>(element)];
  const std::size_t size = info.size;
  const std::size_t most = std::max<std::size_t>(200 / size, 12);  // Three vectors and any tail.
  const std::size_t room = (most + 1) * size + 64;
  PatternBuffer operands(room, 1);
  PatternBuffer before(room, 2);
  PatternBuffer reduced(room, 0);
  PatternBuffer actual(room, 0);

  for (std::size_t shift = 0; shift < 64; shift += info.alignment.bytes()) {
    const std::size_t other = 3 * shift % 64;
    for (std::size_t i = 0; i < most; ++i) {
      typed.choose(before.at(shift + i * size), i);
      typed.choose(operands.at(other + i * size), i / 10 + i + shift / size);
    }
    std::memcpy(reduced.at(0), before.at(0), room);
    const std::byte* from = operands.at(other);
    std::byte* scalar = reduced.at(shift);
    std::byte* cells = actual.at(shift);
    for (std::size_t columns = 0; columns <= most; ++columns) {
      for (std::size_t set = 0; set <= static_cast<std::size_t>(best_instruction_set()); ++set) {
        std::memcpy(cells - shift, before.at(0), room);
        reduce_kernel(element, op, static_cast<InstructionSet>(set))(cells, 0, from, 0, columns, 1);
        for (std::size_t at = 0; at < columns * size && size >= sizeof(float); at += size) {
          if (typed.same(cells + at, scalar + at)) std::memcpy(cells + at, scalar + at, size);
        }
        ASSERT_TRUE(actual.same_as(reduced))
            << kInstructionSetNames[set] << ", " << columns << " at offset " << shift;
      }
      if (columns < most) {
        update_kernel(element, op)(scalar + columns * size, from + columns * size, nullptr);
      }
    }
  }
}

TEST(Reduce, EveryVariantAgreesWithTheScalarAtEveryOffsetAndTail) {
  for (std::size_t index = 0; index < kElementCount * kOpCount; ++index) {
    const auto element = static_cast<Element>(index / kOpCount);
    const auto op = static_cast<Op>(index % kOpCount);
    SCOPED_TRACE(testing::Message() << name_of(op) << " of " << info_of(element).name);
    ASSERT_EQ(reduce_kernel(element, op) != nullptr, supports(element, op));
    ASSERT_EQ(update_kernel(element, op) != nullptr, supports(element, op));
    if (supports(element, op)) expect_variants_agree(element, op);
  }
}

template <class T>
bool gives(Op op, T target, T operand, T expected) {
  const T old = target;
  update_kernel(element_of<T>(), op)(&target, &operand, &operand);
  return same_value(target, expected) && same_value(operand, old);
}

TEST(Update, IntegersWrapAndKeepTheirSign) {
  EXPECT_TRUE(gives<int>(Op::sum, INT_MAX, 1, INT_MIN));
  EXPECT_TRUE(gives<std::int8_t>(Op::prod, -128, -1, -128));
  EXPECT_TRUE(gives<std::uint16_t>(Op::prod, 0xffff, 0xffff, 1));
  EXPECT_TRUE(gives<Int128>(Op::sum, ULLONG_MAX, 1, Int128{1} << 64));
  EXPECT_TRUE(gives<std::int64_t>(Op::min, 1, -1, -1));
  EXPECT_TRUE(gives<std::uint64_t>(Op::max, 1, ULLONG_MAX, ULLONG_MAX));
  EXPECT_TRUE(gives<int>(Op::replace, 1, 2, 2));
  EXPECT_TRUE(gives<int>(Op::no_op, 1, 2, 1));
}

TEST(Update, LogicalIsNotBitwise) {
  EXPECT_TRUE(gives<int>(Op::land, 2, 4, 1) && gives<int>(Op::land, 2, 0, 0));
  EXPECT_TRUE(gives<int>(Op::lor, 0, 4, 1) && gives<int>(Op::lor, 0, 0, 0));
  EXPECT_TRUE(gives<int>(Op::lxor, 2, 4, 0) && gives<bool>(Op::lxor, true, false, true));
  EXPECT_TRUE(gives<int>(Op::band, 6, 3, 2));
  EXPECT_TRUE(gives<int>(Op::bor, 6, 3, 7));
  EXPECT_TRUE(gives<int>(Op::bxor, 6, 3, 5));
}

TEST(Update, RealsAndComplexNumbers) {
  EXPECT_TRUE(gives<double>(Op::sum, -0.0, -0.0, -0.0));
  EXPECT_TRUE(gives<double>(Op::min, 1, kNan, 1) && gives<double>(Op::max, kNan, 1, kNan));
  EXPECT_TRUE(gives<double>(Op::min, 0.0, -0.0, 0.0));
  EXPECT_TRUE(gives<long double>(Op::max, -3, -2, -2));
  EXPECT_TRUE(gives<std::complex<float>>(Op::sum, {1, 2}, {3, 4}, {4, 6}));
  EXPECT_TRUE(gives<std::complex<long double>>(Op::prod, {1, 2}, {3, 4}, {-5, 10}));
  EXPECT_TRUE(gives<std::complex<Float128>>(Op::prod, {1, 2}, {3, 4}, {-5, 10}));
}

TEST(Update, TiesTakeTheLowerIndex) {
  for (const Op op : {Op::minloc, Op::maxloc}) {
    EXPECT_TRUE(gives<Located<double>>(op, {1, 5}, {1, 3}, {1, 3}));
    EXPECT_TRUE(gives<Located<short>>(op, {1, 3}, {1, 5}, {1, 3}));
  }
  EXPECT_TRUE(gives<Located<int>>(Op::minloc, {2, 0}, {-1, 9}, {-1, 9}));
  EXPECT_TRUE(gives<Located<int>>(Op::maxloc, {2, 9}, {-1, 0}, {2, 9}));
}

TEST(Reduce, LeavesPaddingAlone) {
  for (const Element pair : {Element::short_int, Element::long_int}) {
    const ElementInfo& info = info_of(pair);
    for (const Op op : {Op::replace, Op::maxloc}) {
      PatternBuffer operand(info.size, 1);
      PatternBuffer actual(2 * info.size, 2);
      PatternBuffer expected(2 * info.size, 2);
      for (const std::size_t at : {std::size_t{0}, std::size_t{info.size}}) {
        std::memset(operand.at(0), 0x7f, info.size);
        std::memset(expected.at(at), 0x7f, info.value_bytes);
        std::memset(expected.at(at + info.index_offset), 0x7f, sizeof(int));
      }
      reduce_kernel(pair, op)(actual.at(0), 0, operand.at(0), 0, 1, 1);
      update_kernel(pair, Op::no_op)(actual.at(0), nullptr, actual.at(info.size));
      EXPECT_TRUE(actual.same_as(expected)) << name_of(op) << " of " << info.name;
    }
  }
}

TEST(Reduce, FollowsBothStrides) {
  const std::vector<int> operands{1, 2, 3, 4};
  std::vector<int> cells(6, 10);
  reduce_kernel(Element::int32, Op::sum)(&cells[3], -12, operands.data(), 8, 2, 2);
  EXPECT_EQ(cells, (std::vector{13, 14, 10, 11, 12, 10}));
  reduce_kernel(Element::int32, Op::replace)(cells.data(), 16, operands.data(), 4, 2, 2);
  EXPECT_EQ(cells, (std::vector{1, 2, 10, 11, 2, 3}));
}

TEST(CompareAndSwap, ComparesEveryByteAndFetchesIntoItsOwnArguments) {
  for (const Element element :
       {Element::byte, Element::int16, Element::uint32, Element::int64, Element::int128}) {
    const std::size_t size = info_of(element).size;
    PatternBuffer target(32, 1);
    PatternBuffer expected(32, 1);
    PatternBuffer compare(32, 1);
    PatternBuffer operand(32, 2);
    *compare.at(size - 1) ^= std::byte{1};
    compare_and_swap(element, target.at(0), operand.at(0), compare.at(0), compare.at(0));
    EXPECT_TRUE(target.same_as(expected) && compare.same_as(expected));

    std::memcpy(expected.at(0), operand.at(0), size);
    compare_and_swap(element, target.at(0), operand.at(0), compare.at(0), operand.at(0));
    EXPECT_TRUE(target.same_as(expected));
    EXPECT_EQ(std::memcmp(operand.at(0), compare.at(0), size), 0);
  }
}

}  // namespace
}  // namespace plumb::core
