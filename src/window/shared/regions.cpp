#include "window/shared/regions.hpp"

#include <limits>

namespace plumb::core {

Status RegionTable::attach(const Region& region) {
  if (region.bytes == 0) {
    empty_regions_.insert(region.first);
    return {};
  }
  constexpr std::uint64_t kTop = std::numeric_limits<std::uint64_t>::max();
  if (region.bytes > kTop / 2 || region.first > kTop - region.bytes) {
    return fail(Code::size, "{} bytes at {:#x} are no range of memory", region.bytes, region.first);
  }
  const auto next = regions_.lower_bound(region.first);
  const Region* clash = find(region.first);
  if (next != regions_.end() && next->first < region.first + region.bytes) clash = &next->second;
  if (clash != nullptr) {
    return fail(Code::attach,
                "{} bytes at {:#x} overlap the {} bytes attached at {:#x}; detach those first",
                region.bytes, region.first, clash->bytes, clash->first);
  }
  regions_.emplace_hint(next, region.first, region);
  return {};
}

Status RegionTable::detach(std::uint64_t first) {
  // An empty one goes first: if both start here, keeping the memory attached is the safe guess.
  if (empty_regions_.extract(first) || regions_.extract(first)) return {};
  return fail(Code::attach, "no region starts at {:#x}; pass the address that was attached", first);
}

const Region* RegionTable::find(std::uint64_t address) const {
  const auto above = regions_.upper_bound(address);
  if (above == regions_.begin()) return nullptr;
  const Region& region = std::prev(above)->second;
  return region.holds(address, 1) ? &region : nullptr;
}

bool RegionTable::covers(std::uint64_t address, std::uint64_t bytes) const {
  while (const Region* region = find(address)) {
    if (region->holds(address, bytes)) return true;
    const std::uint64_t end = region->first + region->bytes;
    bytes -= end - address;
    address = end;
  }
  return false;
}

}  // namespace plumb::core
