#pragma once

#include <algorithm>
#include <cstddef>

#include "base/alignment.hpp"

namespace plumb::core {

enum class Use : bool { reading, writing };

// Asks for the lines of a short message at once, where they would be missed one after another. Of a
// long one it takes the start, and the processor finds the rest.
template <Use kUse>
void prefetch(const std::byte* first, std::size_t bytes) {
  constexpr std::size_t kShortestLine = 64;
  for (std::size_t at = 0; at < std::min<std::size_t>(bytes, kKiB); at += kShortestLine) {
#if defined(__x86_64__)
    // For the baseline x86-64, a compiler emits the prefetch for reading. Processors that are too
    // old for this one ignore it.
    if constexpr (kUse == Use::writing) {
      asm volatile("prefetchw %0" : : "m"(first[at]));
      continue;
    }
#endif
    __builtin_prefetch(first + at, kUse == Use::writing ? 1 : 0);
  }
}

}  // namespace plumb::core
