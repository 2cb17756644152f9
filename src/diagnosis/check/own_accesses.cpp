#include "diagnosis/check/own_accesses.hpp"

#include <algorithm>
#include <cstring>

#include "diagnosis/check/reporter.hpp"

namespace plumb::core::race {
namespace {

constexpr std::size_t kMostRegions = 64;
constexpr std::size_t kLongestRegionCopy = 4 * kMiB;
constexpr std::size_t kMostBytesOfCopies = 64 * kMiB;
constexpr std::size_t kMostRunsOfChange = 1024;
constexpr std::size_t kLongestDataOfChange = 4 * kKiB;
constexpr std::size_t kFavourites = 3;

constinit std::size_t bytes_of_copies = 0;

void append_block(std::vector<Run>& runs, std::int64_t offset, std::uint64_t block) {
  if (!runs.empty() && runs.back().block == block) {
    Run& last = runs.back();
    if (last.count == 1) last.stride = offset - last.offset;
    if (wrapping_step(last.offset, last.count, last.stride) == offset) {
      ++last.count;
      return;
    }
  }
  runs.push_back({offset, block, 1, 0});
}

}  // namespace

void OwnAccesses::clear() {
  for (const Region& region : regions_) bytes_of_copies -= region.copy.size();
  regions_.clear();
}

void OwnAccesses::add_region(ConstBytes memory, std::int64_t offset, std::uint64_t unit) {
  if (memory.empty() || memory.data() == nullptr) return;
  if (memory.size() > kLongestRegionCopy || regions_.size() == kMostRegions) {
    notice("the checker looks for stores only in the first 4 MiB of a window's first 64 regions");
  }
  if (regions_.size() == kMostRegions) return;
  regions_.push_back({address_of(memory.data()), memory.size(), offset, unit});
}

void OwnAccesses::remove_region(const void* base) {
  const auto region = std::find_if(regions_.begin(), regions_.end(),
                                   [=](const Region& r) { return r.address == address_of(base); });
  if (region == regions_.end()) return;
  std::erase_if(favourites_, [&](std::uintptr_t address) { return region->holds(address); });
  bytes_of_copies -= region->copy.size();
  regions_.erase(region);
}

void OwnAccesses::note_overlaps(OwnAccesses& other) {
  for (Region& mine : regions_) {
    for (Region& theirs : other.regions_) {
      if (mine.holds(theirs.address) || theirs.holds(mine.address)) {
        mine.is_compared = theirs.is_compared = false;
      }
    }
  }
}

void OwnAccesses::collect(const Stretch& stretch, const AccessRecord& model, Journal& journal) {
  for (Region& region : regions_) {
    for (const Hit& hit : stretch.hits) {
      if (!region.holds(hit.address)) continue;
      AccessRecord touch = model;
      touch.deed = Deed::touch;
      touch.is_spun_on = hit.is_repeated;
      touch.place = place_of_instruction(hit.instruction);
      touch.runs = {{wrapping_add(region.offset, hit.address - region.address), 1, 1, 0}};
      journal.add(std::move(touch));
    }
    if (!stretch.round || !region.is_compared) continue;
    if (region.round == stretch.round) {
      compare(region, stretch, model, journal);
    } else {
      take_copy(region, stretch.round);
    }
  }
}

void OwnAccesses::refresh(std::optional<std::uint64_t> round) {
  for (Region& region : regions_) take_copy(region, region.is_compared ? round : std::nullopt);
}

void OwnAccesses::take_copy(Region& region, std::optional<std::uint64_t> round) {
  region.round.reset();
  if (!round) return;
  if (region.copy.empty()) {
    region.copy.resize(std::min<std::uint64_t>(
        {region.bytes, kLongestRegionCopy, kMostBytesOfCopies - bytes_of_copies}));
    bytes_of_copies += region.copy.size();
  }
  region.copied_at = clock_time();
  if (read_memory(region.address, region.copy)) region.round = round;
}

// A changed block with a hit in it has that hit's place. Of the others only the next call is known.
void OwnAccesses::compare(Region& region, const Stretch& stretch, AccessRecord model,
                          Journal& journal) {
  const ByteString before = region.copy;
  model.deed = Deed::change;
  model.earliest = region.copied_at;
  take_copy(region, stretch.round);
  model.latest = clock_time();
  const ByteString& after = region.copy;
  if (!region.round || after.empty() ||
      std::memcmp(before.data(), after.data(), after.size()) == 0) {
    return;
  }
  const auto enter = [&](std::vector<Run> runs, PlaceId place, bool is_before_place) {
    AccessRecord change = model;
    const auto first = static_cast<std::size_t>(runs.front().offset - region.offset);
    const auto data =
        std::span(after).subspan(first).first(std::min(kLongestDataOfChange, after.size() - first));
    change.data.assign(data.begin(), data.end());
    change.runs = std::move(runs);
    change.place = place;
    change.is_before_place = is_before_place;
    journal.add(std::move(change));
  };
  std::vector<Run> unplaced;
  for (std::size_t from = 0; unplaced.size() < kMostRunsOfChange;) {
    while (from < after.size() && before[from] == after[from]) ++from;
    if (from == after.size()) break;
    std::size_t to = from;
    while (to < after.size() && before[to] != after[to]) ++to;
    // A value's other bytes may have changed, and the watched one not.
    const auto is_in_block = [&](const Hit& hit) {
      const std::uintptr_t at = hit.address - region.address;
      return at < to && from < at + sizeof(std::int32_t);
    };
    const std::int64_t offset = wrapping_add(region.offset, from);
    if (const auto hit = std::find_if(stretch.hits.begin(), stretch.hits.end(), is_in_block);
        hit != stretch.hits.end()) {
      enter({{offset, to - from, 1, 0}}, place_of_instruction(hit->instruction), false);
    } else {
      append_block(unplaced, offset, to - from);
    }
    from = to;
  }
  if (!unplaced.empty()) enter(std::move(unplaced), stretch.next_call, true);
}

void OwnAccesses::learn(std::span<const AccessRecord> accesses) {
  std::vector<std::uintptr_t> found;
  // What is still under way matters most.
  for (const bool is_complete : {false, true}) {
    for (auto access = accesses.rbegin(); access != accesses.rend(); ++access) {
      if (found.size() == kFavourites) break;
      if (!access->is_remote_write() || access->end.has_come() != is_complete) continue;
      for (const Region& region : regions_) {
        const std::uintptr_t address = region.address + (access->runs[0].offset - region.offset);
        if (region.holds(address) && std::count(found.begin(), found.end(), address) == 0) {
          found.push_back(address);
          break;
        }
      }
    }
  }
  if (!found.empty()) favourites_ = std::move(found);
}

void OwnAccesses::add_addresses_to_watch(std::vector<std::uintptr_t>& addresses) const {
  const auto add = [&](std::uintptr_t address) {
    if (std::count(addresses.begin(), addresses.end(), address) == 0) addresses.push_back(address);
  };
  if (regions_.empty()) return;
  const Region& region = regions_.back();
  add(region.address);
  std::for_each(favourites_.begin(), favourites_.end(), add);
  const std::uint64_t step = std::max<std::uint64_t>(region.unit, sizeof(std::int32_t));
  for (std::uint64_t i = 1; i < Watchpoints::kCount && step <= (region.bytes - 1) / i; ++i) {
    add(region.address + i * step);
  }
}

}  // namespace plumb::core::race
