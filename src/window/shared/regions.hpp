#pragma once

#include <cstdint>
#include <map>
#include <set>

#include "base/status.hpp"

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
  Status detach(std::uint64_t first);

  const Region* find(std::uint64_t address) const;
  // Whether every byte is in a region; neighbouring ones count as one.
  bool covers(std::uint64_t address, std::uint64_t bytes) const;

 private:
  std::map<std::uint64_t, Region> regions_;
  std::multiset<std::uint64_t> empty_regions_;  // They overlap nothing, but must be detached.
};

}  // namespace plumb::core
