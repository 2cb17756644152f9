#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace plumb::core {

// What is summed for a call site. All but the first four are evidence for advice.
enum class Measure : std::uint8_t {
  calls,
  bytes,
  time_ns,
  waiting_ns,
  contended_calls,  // They found a lock held.
  contended_ns,
  lone_flushes,    // Of one small put, after another such flush.
  flag_reads,      // Of a word that stayed the same, until at last it changed.
  repeated_syncs,  // With no other call between them.
  word_writes,
  misaligned_calls,
  neighbour_calls,  // To another rank that could map this one's memory.
  unmapped_calls,   // Those of them that found the memory not mapped.
  unmapped_bytes,
  last = unmapped_bytes,
};

struct SiteTally {
  std::uint64_t& operator[](Measure measure) { return sums[static_cast<std::size_t>(measure)]; }
  std::uint64_t operator[](Measure measure) const {
    return sums[static_cast<std::size_t>(measure)];
  }
  SiteTally& operator+=(const SiteTally& other) {
    for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += other.sums[i];
    return *this;
  }

  std::array<std::uint64_t, static_cast<std::size_t>(Measure::last) + 1> sums{};
};

}  // namespace plumb::core
