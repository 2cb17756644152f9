#pragma once

#include <array>
#include <cfloat>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <tuple>
#include <type_traits>
#include <utility>

#include "datatype/element.hpp"

// Elements as C++ types, at compile time. Apart from element.hpp because <complex> is heavy.

namespace plumb::core {

using Int128 = __int128_t;
using Uint128 = __uint128_t;
#if LDBL_MANT_DIG == 113
using Float128 = long double;
#else
using Float128 = __float128;
#endif

// What MINLOC and MAXLOC work on.
template <class Value, class Index = int>
struct Located {
  Value value;
  Index index;
};

// In the order of Element.
using ElementTypes =
    std::tuple<std::byte, bool, std::int8_t, std::int16_t, std::int32_t, std::int64_t, std::uint8_t,
               std::uint16_t, std::uint32_t, std::uint64_t, float, double, long double,
               std::complex<float>, std::complex<double>, std::complex<long double>, Located<float>,
               Located<double>, Located<long>, Located<int>, Located<short>, Located<long double>,
               Located<float, float>, Located<double, double>, Int128, Float128,
               std::complex<Float128>>;
static_assert(std::tuple_size_v<ElementTypes> == kElementCount);

template <Element kElement>
using TypeOf = std::tuple_element_t<static_cast<std::size_t>(kElement), ElementTypes>;

// The array of `entry.operator()<element>()` for every element.
template <class Entry>
constexpr auto element_table(Entry entry) {
  return [&]<std::size_t... kIndex>(std::index_sequence<kIndex...>) {
    return std::array{entry.template operator()<static_cast<Element>(kIndex)>()...};
  }
  (std::make_index_sequence<kElementCount>());
}

template <class T>
inline constexpr bool kIsComplex = false;
template <class T>
inline constexpr bool kIsComplex<std::complex<T>> = true;

template <class T>
inline constexpr bool kIsLocated = false;
template <class Value, class Index>
inline constexpr bool kIsLocated<Located<Value, Index>> = true;

template <class T>
inline constexpr bool kIsPadded = false;
template <class Value, class Index>
inline constexpr bool kIsPadded<Located<Value, Index>> = sizeof(Located<Value, Index>) >
                                                         sizeof(Value) + sizeof(Index);

template <class T>
inline constexpr bool kIsInteger = (std::is_integral_v<T> && !std::is_same_v<T, bool>) ||
                                   std::is_same_v<T, Int128> || std::is_same_v<T, Uint128>;
template <class T>
inline constexpr bool kIsReal = std::is_floating_point_v<T> || std::is_same_v<T, Float128>;

template <class T, class U>
constexpr bool same_representation() {
  if constexpr (kIsInteger<T> && kIsInteger<U>) {
    return sizeof(T) == sizeof(U) && (T(-1) > T(0)) == (U(-1) > U(0));
  } else {
    return std::is_same_v<T, U>;
  }
}

// The element with the representation of T, so `char` and `long long` have one too.
template <class T, std::size_t kIndex = 0>
constexpr Element element_of() {
  static_assert(kIndex < kElementCount, "no element has the representation of this type");
  if constexpr (same_representation<T, std::tuple_element_t<kIndex, ElementTypes>>()) {
    return static_cast<Element>(kIndex);
  } else {
    return element_of<T, kIndex + 1>();
  }
}

// MPI 4.1's table of which operation is defined for which types.
template <class T>
constexpr bool defined_for(Op op) {
  switch (op) {
    case Op::no_op:
    case Op::replace:
      return true;
    case Op::sum:
    case Op::prod:
      return kIsInteger<T> || kIsReal<T> || kIsComplex<T>;
    case Op::min:
    case Op::max:
      return kIsInteger<T> || kIsReal<T>;
    case Op::land:
    case Op::lor:
    case Op::lxor:
      return kIsInteger<T> || std::is_same_v<T, bool>;
    case Op::band:
    case Op::bor:
    case Op::bxor:
      return kIsInteger<T> || std::is_same_v<T, std::byte>;
    case Op::minloc:
    case Op::maxloc:
      return kIsLocated<T>;
  }
  return false;
}

}  // namespace plumb::core
