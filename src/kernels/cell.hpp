#pragma once

#include <cstddef>
#include <cstring>

#include "base/alignment.hpp"

// Single loads and stores of an unsigned integer at any address.

namespace plumb::core {

#if defined(__x86_64__) || defined(__aarch64__) || defined(__powerpc64__)
inline constexpr bool kUnalignedInstructions = true;
#else
inline constexpr bool kUnalignedInstructions = false;
#endif

// On a strict machine a memcpy of unknown alignment goes byte by byte, and a program that polls an
// aligned cell would see it half written. So there the aligned case is spelt out.
template <class Cell>
[[gnu::always_inline]] inline Cell load_cell(const void* from) {
  Cell cell;
  if (!kUnalignedInstructions && Alignment::of<Cell>().holds_for(from)) {
    std::memcpy(&cell, __builtin_assume_aligned(from, alignof(Cell)), sizeof cell);
  } else {
    std::memcpy(&cell, from, sizeof cell);
  }
  return cell;
}

template <class Cell>
[[gnu::always_inline]] inline void store_cell(void* to, Cell cell) {
  if (!kUnalignedInstructions && Alignment::of<Cell>().holds_for(to)) {
    std::memcpy(__builtin_assume_aligned(to, alignof(Cell)), &cell, sizeof cell);
  } else {
    std::memcpy(to, &cell, sizeof cell);
  }
}

}  // namespace plumb::core
