#pragma once

#include <cstdint>

namespace plumb::core {

// Offsets add up modulo 2^64: where data lies always fits, but a partial sum on the way need not.
template <class Distance>
constexpr std::int64_t wrapping_add(std::int64_t offset, Distance distance) {
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(offset) +
                                   static_cast<std::uint64_t>(distance));
}
constexpr std::int64_t wrapping_step(std::int64_t offset, std::uint64_t steps,
                                     std::int64_t stride) {
  return wrapping_add(offset, steps * static_cast<std::uint64_t>(stride));
}

// `count` blocks of `block` bytes. They start `stride` bytes apart, the first at `offset`. A single
// block has a stride of 0.
struct Run {
  std::int64_t offset = 0;
  std::uint64_t block = 0;
  std::uint64_t count = 0;
  std::int64_t stride = 0;

  constexpr std::uint64_t bytes() const { return block * count; }
  bool operator==(const Run&) const = default;

  // Becomes `times` copies of itself, `step` bytes apart, if one run of such blocks can say that.
  constexpr bool continue_for(std::uint64_t times, std::int64_t step) {
    if (times == 1) return true;
    if (count == 1) {
      stride = step;
    } else if (std::int64_t span = 0;
               __builtin_mul_overflow(count, stride, &span) || span != step) {
      return false;
    }
    count *= times;
    return true;
  }

  // The same, and blocks that then adjoin become one.
  constexpr bool repeat(std::uint64_t times, std::int64_t step) {
    if (count != 1 || step != static_cast<std::int64_t>(block)) return continue_for(times, step);
    block *= times;
    return true;
  }
};

}  // namespace plumb::core
