#include <cstring>

#include "kernels/copy.hpp"
#include "kernels/instruction_set.hpp"

// On x86 the C library copies a few KiB or more with `rep movsb`. Zen 4 runs that 15 to 30 times
// slower when the destination lies a few bytes past the source, modulo 4096. A loop of vectors has
// no such cliff, and is as fast elsewhere. 64-byte vectors measured no faster than 32-byte ones.

namespace plumb::core {

#if defined(__x86_64__)
namespace {

using CopyVector [[gnu::vector_size(32)]] = unsigned char;
constexpr Alignment kVectorAlignment = Alignment::exactly<sizeof(CopyVector)>();
constexpr std::size_t kStepBytes = 4 * sizeof(CopyVector);

// Below this, neither aligned stores nor the direction gain what they cost to set up.
constexpr std::size_t kLeastLoopBytes = kKiB;
// Above this no cache holds both buffers, and the C library's stores gain by bypassing them.
constexpr std::size_t kMostLoopBytes = 16 * kMiB;

// A load waits for a recent store whose address has the same low 12 bits. Going forward, that
// happens all the time when the destination is just ahead of the source.
bool just_ahead(const void* to, const void* from) {
  constexpr std::uint64_t kStoresInFlightBytes = 512;
  const std::uint64_t lead = Alignment::exactly<4096>().excess(address_of(to) - address_of(from));
  return lead != 0 && lead < kStoresInFlightBytes;
}

// All the loads come before the stores, so that none waits for a store of its own step.
template <std::size_t kBytes>
[[gnu::always_inline]] inline void copy_vectors(std::byte* to, const std::byte* from,
                                                std::size_t at) {
  CopyVector vector;
  std::memcpy(&vector, from + at, sizeof vector);
  if constexpr (kBytes > sizeof vector)
    copy_vectors<kBytes - sizeof vector>(to, from, at + sizeof vector);
  std::memcpy(to + at, &vector, sizeof vector);
}

// At least one vector.
[[gnu::always_inline]] inline void copy_few_vectors(std::byte* to, const std::byte* from,
                                                    std::size_t bytes) {
  constexpr std::size_t kOne = sizeof(CopyVector);
  std::size_t done = 0;
  for (; bytes - done > 2 * kOne; done += 2 * kOne) copy_vectors<2 * kOne>(to, from, done);
  if (bytes - done > kOne) copy_vectors<kOne>(to, from, done);
  copy_vectors<kOne>(to, from, bytes - kOne);
}

[[PLUMB_FOR_AVX2]] void copy_short_rows(void* to, std::int64_t to_stride, const void* from,
                                        std::int64_t from_stride, std::size_t block,
                                        std::size_t count) {
  for (; count != 0; --count) {
    copy_few_vectors(static_cast<std::byte*>(to), static_cast<const std::byte*>(from), block);
    to = displaced(to, to_stride);
    from = displaced(from, from_stride);
  }
}

// The ends overlap the body, whose stores are aligned.
[[PLUMB_FOR_AVX2]] void copy_forward(std::byte* to, const std::byte* from, std::size_t bytes) {
  std::size_t done = kVectorAlignment.padding(address_of(to));
  if (done != 0) copy_vectors<sizeof(CopyVector)>(to, from, 0);
  for (; bytes - done > kStepBytes; done += kStepBytes) copy_vectors<kStepBytes>(to, from, done);
  copy_vectors<kStepBytes>(to, from, bytes - kStepBytes);
}

[[PLUMB_FOR_AVX2]] void copy_backward(std::byte* to, const std::byte* from, std::size_t bytes) {
  std::size_t left = bytes - kVectorAlignment.excess(address_of(to) + bytes);
  if (left != bytes) copy_vectors<sizeof(CopyVector)>(to, from, bytes - sizeof(CopyVector));
  for (; left > kStepBytes; left -= kStepBytes) {
    copy_vectors<kStepBytes>(to, from, left - kStepBytes);
  }
  copy_vectors<kStepBytes>(to, from, 0);
}

}  // namespace
#endif

void copy_long(void* to, const void* from, std::size_t bytes) {
#if defined(__x86_64__)
  if (bytes >= kLeastLoopBytes && best_instruction_set() >= InstructionSet::avx2) {
    const bool backward = just_ahead(to, from);
    if (backward || bytes <= kMostLoopBytes) {
      const auto copy = backward ? copy_backward : copy_forward;
      copy(static_cast<std::byte*>(to), static_cast<const std::byte*>(from), bytes);
      return;
    }
  }
#endif
  std::memmove(to, from, bytes);
}

void copy_long_rows(void* to, std::int64_t to_stride, const void* from, std::int64_t from_stride,
                    std::size_t block, std::size_t count) {
#if defined(__x86_64__)
  if (block >= sizeof(CopyVector) && block < kLeastLoopBytes &&
      best_instruction_set() >= InstructionSet::avx2) {
    return copy_short_rows(to, to_stride, from, from_stride, block, count);
  }
#endif
  for (; count != 0; --count) {
    copy_long(to, from, block);
    to = displaced(to, to_stride);
    from = displaced(from, from_stride);
  }
}

}  // namespace plumb::core
