#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>

#include "base/status.hpp"
#include "memory/heap.hpp"
#include "wire/codec.hpp"

namespace plumb::core {

// Memory that is attached to a dynamic window, in its owner's addresses.
struct Region {
  std::uint64_t first = 0;
  std::uint64_t bytes = 0;
  std::byte* mapped = nullptr;  // Where this process can address `first`, if it can.

  bool holds(std::uint64_t address, std::uint64_t length) const {
    return address - first < bytes && length <= bytes - (address - first);
  }
};

// Disjoint regions, with look-up in logarithmic time.
class RegionTable {
 public:
  Status attach(const Region& region);
  // Returns the region's size.
  Result<std::uint64_t> detach(std::uint64_t first);

  const Region* find(std::uint64_t address) const;
  // Whether every byte is in a region; neighbouring ones count as one.
  bool covers(std::uint64_t address, std::uint64_t bytes) const;

  template <class Visit>
  void for_each(Visit visit) const {
    for (const auto& entry : regions_) visit(entry.second);
  }

 private:
  std::map<std::uint64_t, Region> regions_;
  std::multiset<std::uint64_t> empty_regions_;  // They overlap nothing, but must be detached.
};

void put_chunk(WireWriter& writer, const std::optional<HeapChunk>& chunk);
std::optional<HeapChunk> get_chunk(WireReader& reader);

}  // namespace plumb::core
