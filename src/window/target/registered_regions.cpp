#include "window/target/registered_regions.hpp"

#include <algorithm>

namespace plumb::core {

// Two regions may have been joined since one of them was registered, so a new entry stops at its
// neighbours.
RegisteredRegions::Entry& RegisteredRegions::entry_for(const Region& attached,
                                                       std::uint64_t address) {
  const auto next = granted_.upper_bound(address);
  if (next != granted_.end() && next->second.region.holds(address, 1)) return next->second;
  std::uint64_t first = attached.first;
  std::uint64_t end = attached.first + attached.bytes;
  if (next != granted_.begin()) first = std::max(first, std::prev(next)->first);
  if (next != granted_.end()) end = std::min(end, next->second.region.first);
  const Region region{first, end - first, pointer_to(first)};
  return granted_.emplace_hint(next, end, Entry{region, ++last_number_})->second;
}

void RegisteredRegions::grant(const Origins& origins, int rank, const Region& attached,
                              std::uint64_t address) {
  Peer& origin = origins.engine.peer(origins.members.process(rank));
  Entry& entry = entry_for(attached, address);
  if (!entry.holders.emplace(&origin, rank).second) return;

  // Without a key the origin sends messages, and does not ask again.
  WireWriter payload;
  payload.put(entry.region.bytes);
  if (origin.copier && origins.engine.abilities(origin.copier).needs_registration) {
    const auto [slot, is_new] = entry.registrations.try_emplace(*origin.copier);
    if (is_new) {
      auto made = origins.engine.transport(*origin.copier)
                      .register_memory({entry.region.mapped, entry.region.bytes});
      if (made.ok()) slot->second = std::move(*made);
    }
    if (slot->second != nullptr) payload.put_bytes(slot->second->key());
  }
  origins.engine.append(origin,
                        {.kind = MessageKind::grant_key,
                         .context = origins.context,
                         .offset = entry.region.first,
                         .argument = entry.number},
                        payload.take());
}

std::vector<std::uint64_t> RegisteredRegions::revoke(const Origins& origins, const Region& range) {
  std::vector<std::uint64_t> numbers;
  if (range.bytes == 0) return numbers;
  auto next = granted_.upper_bound(range.first);
  while (next != granted_.end() && next->second.region.first < range.first + range.bytes) {
    auto node = granted_.extract(next++);
    node.key() = node.mapped().number;
    const Entry& entry = revoked_.insert(std::move(node)).position->second;
    numbers.push_back(entry.number);
    for (const auto& [holder, rank] : entry.holders) {
      if (!holder->gone.ok()) continue;
      origins.engine.append(*holder, {.kind = MessageKind::revoke_key,
                                      .context = origins.context,
                                      .offset = entry.region.first,
                                      .argument = entry.number});
    }
  }
  return numbers;
}

void RegisteredRegions::release(Peer& holder, std::uint64_t number) {
  const auto found = revoked_.find(number);
  if (found != revoked_.end()) found->second.holders.erase(&holder);
}

std::optional<int> RegisteredRegions::retire(std::uint64_t number) {
  const auto& holders = revoked_.at(number).holders;
  if (!holders.empty()) return holders.begin()->second;
  revoked_.erase(number);
  return std::nullopt;
}

}  // namespace plumb::core
