// Part of <plumb/plumb.hpp>: which C++ types can be transferred and reduced.

#pragma once

#include <plumb/plumb.h>

#include <array>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace plumb {

// The element of minloc and maxloc.
template <class Value>
struct value_index {
  Value value;
  int index;

  bool operator==(const value_index&) const = default;
};

namespace detail {

inline constexpr plumb_type no_type{};

// The types in the order of plumb_type.
template <class... Types>
struct type_table {
  template <class T>
  static constexpr plumb_type find() {
    unsigned type = PLUMB_BYTE;
    const bool found = ((std::is_same_v<T, Types> || (++type, false)) || ...);
    return found ? static_cast<plumb_type>(type) : no_type;
  }
  static constexpr std::array sizes{sizeof(Types)...};
  static constexpr std::array alignments{alignof(Types)...};
};
using element_table =
    type_table<std::byte, bool, std::int8_t, std::int16_t, std::int32_t, std::int64_t, std::uint8_t,
               std::uint16_t, std::uint32_t, std::uint64_t, float, double, long double,
               std::complex<float>, std::complex<double>, std::complex<long double>,
               value_index<float>, value_index<double>, value_index<long>, value_index<int>,
               value_index<short>, value_index<long double>>;

// The integer of that size among those that begin with `narrowest`, if there is one.
constexpr plumb_type integer_of(plumb_type narrowest, std::size_t bytes) {
  for (unsigned step = 0; step < 4; ++step) {
    if (bytes == 1U << step) return static_cast<plumb_type>(narrowest + step);
  }
  return no_type;
}

template <class T>
constexpr plumb_type standard_type() {
  constexpr plumb_type listed = element_table::find<T>();
  if constexpr (listed == no_type && std::is_integral_v<T>) {
    // char and long long, say, are elements by their size and sign.
    return integer_of(std::is_signed_v<T> ? PLUMB_INT8 : PLUMB_UINT8, sizeof(T));
  }
  return listed;
}

}  // namespace detail

// The element that T is to the atomics and reductions. Specialize it for a type of your own that
// has the representation of one, such as an over-aligned complex number.
template <class T>
inline constexpr plumb_type element_type = detail::standard_type<T>();

// An operation as a type, so that one which an element lacks does not compile.
template <plumb_op Op>
struct operation {};

inline constexpr operation<PLUMB_NO_OP> no_op;
inline constexpr operation<PLUMB_REPLACE> replace;
inline constexpr operation<PLUMB_SUM> sum;
inline constexpr operation<PLUMB_PROD> prod;
inline constexpr operation<PLUMB_MIN> min;
inline constexpr operation<PLUMB_MAX> max;
inline constexpr operation<PLUMB_LAND> land;
inline constexpr operation<PLUMB_LOR> lor;
inline constexpr operation<PLUMB_LXOR> lxor;
inline constexpr operation<PLUMB_BAND> band;
inline constexpr operation<PLUMB_BOR> bor;
inline constexpr operation<PLUMB_BXOR> bxor;
inline constexpr operation<PLUMB_MINLOC> minloc;
inline constexpr operation<PLUMB_MAXLOC> maxloc;

namespace detail {

constexpr bool is_defined(plumb_op op, plumb_type type) {
  const bool integer = type >= PLUMB_INT8 && type <= PLUMB_UINT64;
  if (op <= PLUMB_REPLACE) return true;
  if (op <= PLUMB_PROD) return type >= PLUMB_INT8 && type <= PLUMB_LONG_DOUBLE_COMPLEX;
  if (op <= PLUMB_MAX) return type >= PLUMB_INT8 && type <= PLUMB_LONG_DOUBLE;
  if (op <= PLUMB_LXOR) return integer || type == PLUMB_BOOL;
  if (op <= PLUMB_BXOR) return integer || type == PLUMB_BYTE;
  return type >= PLUMB_FLOAT_INT;
}

template <class T>
constexpr void require_transferable() {
  static_assert(std::is_trivially_copyable_v<T>,
                "plumb copies bytes between processes, so the type must be trivially copyable");
  static_assert(!std::is_pointer_v<T>,
                "a pointer means nothing in another process; send a plumb::address instead");
  static_assert(alignof(T) <= std::size_t{1} << 30, "plumb aligns memory to at most 1 GiB");
  if constexpr (element_type<T> != no_type) {
    constexpr std::size_t row = element_type<T> - PLUMB_BYTE;
    static_assert(
        sizeof(T) == element_table::sizes[row] && alignof(T) >= element_table::alignments[row],
        "a type must have the size, and at least the alignment, of its plumb::element_type");
  }
}

template <class T, plumb_op Op>
constexpr void require_reducible() {
  static_assert(element_type<T> != no_type,
                "atomics and reductions need an arithmetic, complex or plumb::value_index type, or "
                "a specialization of plumb::element_type");
  static_assert(element_type<T> == no_type || is_defined(Op, element_type<T>),
                "this operation is not defined for this element type");
}

}  // namespace detail
}  // namespace plumb
