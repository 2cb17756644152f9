#include "datatype/element.hpp"

#include <limits>

#include "datatype/element_types.hpp"
#include "datatype/layout.hpp"

namespace plumb::core {
namespace {

constexpr std::array<std::string_view, kElementCount> kElementNames{"byte",
                                                                    "bool",
                                                                    "int8",
                                                                    "int16",
                                                                    "int32",
                                                                    "int64",
                                                                    "uint8",
                                                                    "uint16",
                                                                    "uint32",
                                                                    "uint64",
                                                                    "float",
                                                                    "double",
                                                                    "long double",
                                                                    "float complex",
                                                                    "double complex",
                                                                    "long double complex",
                                                                    "float_int",
                                                                    "double_int",
                                                                    "long_int",
                                                                    "int_int",
                                                                    "short_int",
                                                                    "long_double_int",
                                                                    "float_float",
                                                                    "double_double",
                                                                    "int128",
                                                                    "float128",
                                                                    "float128 complex"};

constexpr std::array<std::string_view, kOpCount> kOpNames{
    "no_op", "replace", "sum",  "prod", "min",  "max",    "land",
    "lor",   "lxor",    "band", "bor",  "bxor", "minloc", "maxloc"};

template <class T>
constexpr std::uint8_t mantissa_digits() {
  constexpr std::uint8_t kQuadDigits = 113;
  if constexpr (kIsComplex<T>) {
    return mantissa_digits<typename T::value_type>();
  } else if constexpr (kIsLocated<T>) {
    return mantissa_digits<decltype(T::value)>();
  } else if constexpr (std::is_same_v<T, Float128>) {
    return kQuadDigits;
  } else {
    return kIsReal<T> ? std::numeric_limits<T>::digits : 0;
  }
}

template <class T>
constexpr ElementInfo describe_element(std::string_view name) {
  static_assert(sizeof(T) <= kMaxElementBytes);
  ElementInfo info{
      .name = name,
      .size = sizeof(T),
      .data_end = sizeof(T),
      .value_bytes = sizeof(T),
      .index_offset = sizeof(T),
      .digits = mantissa_digits<T>(),
      .padded = kIsPadded<T>,
      .comparable = kIsInteger<T> || std::is_same_v<T, bool> || std::is_same_v<T, std::byte>,
      .ops = 0,
      .alignment = Alignment::of<T>()};
  if constexpr (kIsLocated<T>) {
    info.value_bytes = sizeof(T::value);
    info.index_offset = offsetof(T, index);
    info.data_end = offsetof(T, index) + sizeof(T::index);
  }
  for (unsigned op = 0; op < kOpCount; ++op) {
    if (defined_for<T>(static_cast<Op>(op))) info.ops |= 1U << op;
  }
  return info;
}

constexpr auto kDescriptions = element_table([]<Element kElement>() {
  return describe_element<TypeOf<kElement>>(kElementNames[static_cast<std::size_t>(kElement)]);
});

template <Element kElement>
constexpr ElementInfo kInfo = kDescriptions[static_cast<std::size_t>(kElement)];

template <Element kElement>
constexpr std::array kWholePiece{Piece{.run = {0, kInfo<kElement>.size, 1, 0}}};

template <Element kElement>
constexpr auto kFieldPieces = [] {
  constexpr ElementInfo info = kInfo<kElement>;
  if constexpr (info.value_bytes == info.index_offset) {
    return std::array{Piece{.run = {0, info.data_end, 1, 0}}};
  } else {
    return std::array{Piece{.run = {0, info.value_bytes, 1, 0}},
                      Piece{.run = {info.index_offset, info.data_end - info.index_offset, 1, 0},
                            .start = info.value_bytes}};
  }
}();

}  // namespace

constinit const std::array<ElementInfo, kElementCount> kElements = kDescriptions;

std::string_view name_of(Op op) { return kOpNames[static_cast<std::size_t>(op)]; }

constexpr Layout::Layout(Element element, std::span<const Piece> pieces, std::int64_t extent,
                         const Layout* elementwise)
    : extent_(extent), pieces_(pieces), elementwise_(elementwise), element_(element) {
  const Piece& last = pieces.back();
  footprint_ = {.bytes = last.start + last.run.block,
                .first = 0,
                .end = wrapping_add(last.run.offset, last.run.block),
                .contiguous = pieces.size() == 1,
                .spacing = Alignment::found_in(static_cast<std::uint64_t>(last.run.offset))};
}

constinit const std::array<Layout, kElementCount> Layout::kWhole =
    element_table([]<Element kElement>() {
      return Layout(kElement, kWholePiece<kElement>, kInfo<kElement>.size, nullptr);
    });

constinit const std::array<Layout, kElementCount> Layout::kPlain =
    element_table([]<Element kElement>() {
      const Layout* whole = &kWhole[static_cast<std::size_t>(kElement)];
      return Layout(kElement, kFieldPieces<kElement>, kInfo<kElement>.size,
                    kInfo<kElement>.padded ? whole : nullptr);
    });

}  // namespace plumb::core
