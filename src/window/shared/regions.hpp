#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <utility>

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

// The memory that this process has attached, with look-up in logarithmic time. Where attachments
// overlap it is cut into disjoint regions, each of which lasts while any attachment covers it.
class RegionTable {
 public:
  // Returns whether some of the memory was attached already.
  Result<bool> attach(std::uint64_t first, std::uint64_t bytes, bool may_overlap = false);
  // Of several attachments that start there, ends the shortest: keeping memory is the safe guess.
  // Returns its size.
  Result<std::uint64_t> detach(std::uint64_t first);

  const Region* find(std::uint64_t address) const;
  // Whether every byte is in a region; neighbouring ones count as one.
  bool covers(std::uint64_t address, std::uint64_t bytes) const;

 private:
  struct Entry {
    Region region;
    std::uint64_t attachments = 1;
  };

  void add(std::uint64_t first, std::uint64_t end, std::uint64_t attachments);
  void cut_at(std::uint64_t address);
  void join_at(std::uint64_t address);
  bool has_attachment_at(std::uint64_t address) const;

  std::map<std::uint64_t, Entry> regions_;
  // The start and the size of each. Empty ones cover nothing, but must be detached.
  std::multiset<std::pair<std::uint64_t, std::uint64_t>> attachments_;
};

}  // namespace plumb::core
