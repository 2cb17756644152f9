#include "window/shared/regions.hpp"

#include <limits>

#include "base/bytes.hpp"

namespace plumb::core {

Result<bool> RegionTable::attach(std::uint64_t first, std::uint64_t bytes, bool may_overlap) {
  constexpr std::uint64_t kTop = std::numeric_limits<std::uint64_t>::max();
  if (bytes > kTop / 2 || first > kTop - bytes) {
    return fail(Code::size, "{} bytes at {:#x} are no range of memory", bytes, first);
  }
  const std::uint64_t end = first + bytes;
  const auto next = regions_.lower_bound(first);
  const Region* clash = bytes != 0 ? find(first) : nullptr;
  if (next != regions_.end() && next->first < end) clash = &next->second.region;
  if (clash != nullptr && !may_overlap) {
    return fail(Code::attach,
                "{} bytes at {:#x} overlap the {} bytes attached at {:#x}; detach those first",
                bytes, first, clash->bytes, clash->first);
  }
  attachments_.emplace(first, bytes);
  if (clash == nullptr) {
    add(first, end, 1);
    return false;
  }
  cut_at(first);
  cut_at(end);
  std::uint64_t covered = first;
  for (auto at = regions_.lower_bound(first); at != regions_.end() && at->first < end; ++at) {
    add(covered, at->first, 1);
    ++at->second.attachments;
    covered = at->first + at->second.region.bytes;
  }
  add(covered, end, 1);
  return true;
}

Result<std::uint64_t> RegionTable::detach(std::uint64_t first) {
  const auto found = attachments_.lower_bound({first, 0});
  if (found == attachments_.end() || found->first != first) {
    return fail(Code::attach, "no region starts at {:#x}; pass the address that was attached",
                first);
  }
  const std::uint64_t end = first + found->second;
  attachments_.erase(found);
  for (auto at = regions_.lower_bound(first); at != regions_.end() && at->first < end;) {
    at = --at->second.attachments == 0 ? regions_.erase(at) : std::next(at);
  }
  join_at(first);
  join_at(end);
  return end - first;
}

void RegionTable::add(std::uint64_t first, std::uint64_t end, std::uint64_t attachments) {
  if (first != end) regions_[first] = {{first, end - first, pointer_to(first)}, attachments};
}

void RegionTable::cut_at(std::uint64_t address) {
  const Region* region = find(address);
  if (region == nullptr || region->first == address) return;
  Entry& lower = regions_.at(region->first);
  add(address, region->first + region->bytes, lower.attachments);
  lower.region.bytes = address - region->first;
}

// Undoes a cut that no attachment needs. If none starts there and the counts agree, none ends
// there.
void RegionTable::join_at(std::uint64_t address) {
  const auto upper = regions_.find(address);
  if (upper == regions_.end() || upper == regions_.begin() || has_attachment_at(address)) return;
  Entry& lower = std::prev(upper)->second;
  if (lower.attachments != upper->second.attachments) return;
  lower.region.bytes += upper->second.region.bytes;
  regions_.erase(upper);
}

bool RegionTable::has_attachment_at(std::uint64_t address) const {
  const auto found = attachments_.lower_bound({address, 1});
  return found != attachments_.end() && found->first == address;
}

const Region* RegionTable::find(std::uint64_t address) const {
  const auto above = regions_.upper_bound(address);
  if (above == regions_.begin()) return nullptr;
  const Region& region = std::prev(above)->second.region;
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
