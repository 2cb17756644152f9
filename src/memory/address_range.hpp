#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>

#include "base/alignment.hpp"

namespace plumb::core {

// Addresses of this process, which need not be mapped.
struct AddressRange {
  std::uintptr_t first = 0;
  std::uintptr_t end = 0;

  static AddressRange of(ConstBytes memory) {
    return {address_of(memory.data()), address_of(memory.data()) + memory.size()};
  }
  static constexpr AddressRange all() { return {0, std::numeric_limits<std::uintptr_t>::max()}; }

  bool empty() const { return first >= end; }
  std::uint64_t bytes() const { return end - first; }
  Bytes memory() const { return {pointer_to(first), bytes()}; }
  AddressRange within(AddressRange other) const {
    return {std::max(first, other.first), std::min(end, other.end)};
  }
  bool overlaps(AddressRange other) const { return !within(other).empty(); }
  // To multiples of `unit`. The last unit of the address space is left out.
  AddressRange widened(Alignment unit) const {
    return {unit.round_down(first), unit.round_up(std::min(end, unit.round_down(all().end)))};
  }

  auto operator<=>(const AddressRange&) const = default;
};

}  // namespace plumb::core
