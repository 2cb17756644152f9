#pragma once

#include <optional>
#include <vector>

#include "memory/address_range.hpp"

// What the kernel says is mapped in this process.

namespace plumb::core {

// One line of /proc/self/maps.
struct MemoryArea {
  enum class Kind : std::uint8_t {
    anonymous,  // And private, as are the next two.
    heap,       // What brk gives.
    stack,      // The main thread's.
    memfd,
    other,
  };

  AddressRange range;
  Kind kind = Kind::other;
  int protection = 0;  // As for mmap.
  bool shared = false;
  std::uint64_t inode = 0;
  std::uint64_t offset = 0;

  MemoryArea within(AddressRange other) const {
    MemoryArea part = *this;
    part.range = range.within(other);
    part.offset += part.range.first - range.first;
    return part;
  }

  bool operator==(const MemoryArea&) const = default;
};
using MemoryAreas = std::vector<MemoryArea>;

// The whole areas that overlap `range`, in order. Empty if /proc cannot be read. From Linux 6.11
// the cost does not depend on the number of other areas.
std::optional<MemoryAreas> areas_in(AddressRange range);
// The same from the file's text, as older kernels need.
std::optional<MemoryAreas> listed_areas_in(AddressRange range);

// Whether MADV_HUGEPAGE is in force for `pages`, which lie in one area. The first of them has that
// advice afterwards, so this is for pages that are about to be replaced.
bool probe_huge_page_advice(AddressRange pages);

// Keeps plumb from using up vm.max_map_count, which would fail the program's next malloc. It counts
// the areas only when those that it has granted since could have reached the limit. Under its
// owner's lock.
class AreaBudget {
 public:
  // The part of vm.max_map_count up to which it grants.
  explicit AreaBudget(double share) : share_(share) {}

  bool grant(std::int64_t areas);

 private:
  double share_;
  std::int64_t left_ = 0;
  int refusals_before_count_ = 0;
};

}  // namespace plumb::core
