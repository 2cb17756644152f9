#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "base/alignment.hpp"

namespace plumb::core {

// MPI's predefined types by representation: MPI_INT and MPI_INT32_T are one element. The values
// travel in messages, so new ones go at the end.
enum class Element : std::uint8_t {
  byte,
  boolean,
  int8,
  int16,
  int32,
  int64,
  uint8,
  uint16,
  uint32,
  uint64,
  float32,
  float64,
  long_double,
  complex32,
  complex64,
  complex_long_double,
  float_int,
  double_int,
  long_int,
  int_int,
  short_int,
  long_double_int,
  float_float,  // Fortran's MPI_2REAL.
  double_double,
  int128,
  float128,
  complex128,
};

// The values travel in messages.
enum class Op : std::uint8_t {
  no_op,
  replace,
  sum,
  prod,
  min,
  max,
  land,
  lor,
  lxor,
  band,
  bor,
  bxor,
  minloc,
  maxloc,
};

inline constexpr std::size_t kElementCount = static_cast<std::size_t>(Element::complex128) + 1;
inline constexpr std::size_t kOpCount = static_cast<std::size_t>(Op::maxloc) + 1;
inline constexpr std::size_t kMaxElementBytes = 32;

struct ElementInfo {
  std::string_view name;
  std::uint8_t size;          // sizeof, with any padding.
  std::uint8_t data_end;      // Where its last field ends: less than `size` in some pairs.
  std::uint8_t value_bytes;   // A pair's first field, which an index follows; otherwise `size`.
  std::uint8_t index_offset;  // Where a pair's index starts; otherwise `size`.
  std::uint8_t digits;  // Of the mantissa, which tell formats of one size apart; 0 for integers.
  bool padded;          // A pair with bytes that belong to neither field.
  bool comparable;      // Compare-and-swap is defined: integers, booleans and bytes.
  std::uint16_t ops;    // A bit for each Op that is defined.
  Alignment alignment;
};

extern const std::array<ElementInfo, kElementCount> kElements;

inline const ElementInfo& info_of(Element element) {
  return kElements[static_cast<std::size_t>(element)];
}
inline bool supports(Element element, Op op) {
  return ((info_of(element).ops >> static_cast<unsigned>(op)) & 1U) != 0;
}
std::string_view name_of(Op op);

}  // namespace plumb::core
