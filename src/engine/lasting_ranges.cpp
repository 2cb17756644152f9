#include "engine/lasting_ranges.hpp"

#include "engine/engine.hpp"

namespace plumb::core {

LastingRanges::LastingRanges(Engine& engine) : engine_(engine) { heap_add_observer(*this); }

LastingRanges::~LastingRanges() { heap_remove_observer(*this); }

void LastingRanges::add(const void* owner, Bytes memory) {
  if (memory.size() > kShortBytes) ranges_.emplace(address_of(memory.data()), Range{owner, memory});
}

void LastingRanges::remove(const void* owner, Bytes memory) {
  if (memory.size() <= kShortBytes) return;
  for (auto [at, end] = ranges_.equal_range(address_of(memory.data())); at != end; ++at) {
    if (at->second.owner != owner || at->second.memory.size() != memory.size()) continue;
    ranges_.erase(at);
    distrust(memory);
    return;
  }
}

void LastingRanges::remove_all(const void* owner) {
  for (auto at = ranges_.begin(); at != ranges_.end();) {
    const Range range = at->second;
    at = range.owner == owner ? ranges_.erase(at) : std::next(at);
    if (range.owner == owner) distrust(range.memory);
  }
}

void LastingRanges::distrust(ConstBytes memory) {
  for (Transport* transport : engine_.polled()) transport->forget_memory(memory);
}

Bytes LastingRanges::around(ConstBytes buffer) const {
  if (const Bytes allocation = heap_lend(buffer); !allocation.empty()) return allocation;
  // The range may have others inside it. Few do, and a miss only costs time.
  constexpr int kMostLooks = 64;
  auto at = ranges_.upper_bound(address_of(buffer.data()));
  for (int looks = 0; looks < kMostLooks && at != ranges_.begin(); ++looks) {
    --at;
    if (lies_within(buffer, at->second.memory)) return at->second.memory;
  }
  return {};
}

void LastingRanges::releasing(ConstBytes memory) {
  const EngineLock lock = engine_.lock();
  distrust(memory);
}

}  // namespace plumb::core
