#include "window/origin/region_cache.hpp"

#include "datatype/cursor.hpp"

namespace plumb::core {

// Drops those of the `doubted` chunks that the target does not vouch for.
Result<RegionCache::KnownRegion> RegionCache::ask(int rank, std::uint64_t address,
                                                  const Chunks& doubted, EngineLock& lock) {
  const bool on_node = targets_[rank].control != nullptr;
  // The answer may turn the route from messages to a mapping, which must not overtake them.
  if (on_node) PLUMB_TRY(completion_.finish(routes_.find(rank), Depth::local, lock));
  WireWriter question;
  const std::size_t asked = std::min(doubted.size(), kMaxPayloadBytes / kChunkNameBytes);
  for (std::size_t i = 0; i < asked; ++i) put_chunk_name(question, doubted[i]->chunk);
  const auto answer =
      routes_.ask(rank, {.kind = MessageKind::find_region, .offset = address}, question.take());
  PLUMB_TRY(routes_.await(rank, *answer, lock));

  WireReader reader(answer->payload);
  for (std::size_t i = 0; i < doubted.size(); ++i) {
    if (i >= asked || !reader.get_flag()) known_[rank].chunks.erase(doubted[i]);
  }
  const Region region{reader.get<std::uint64_t>(), reader.get<std::uint64_t>()};
  const std::optional<ChunkKey> key = get_chunk_key(reader);
  if (!reader.finished() || !region.holds(address, 1)) return KnownRegion{};
  std::optional<PeerMemory> memory;
  if (key && on_node) memory = mappings_.map(*key, region.first, region.bytes);
  if (!memory) return KnownRegion{region};
  return KnownRegion{{region.first, region.bytes, memory->data}, memory->stripes, memory->mapping};
}

Result<RegionCache::KnownRegion> RegionCache::find(int rank, std::uint64_t address,
                                                   EngineLock& lock) {
  if (rank == team_.rank()) return KnownRegion{local_.region_at(address, lock)};
  const Control* control = targets_[rank].control;
  if (control == nullptr) return ask(rank, address, {}, lock);

  // Acquire: pairs with the release in LocalTarget::detach.
  const std::uint64_t generation = control->generation.load(std::memory_order_acquire);
  KnownTarget& target = known_[rank];
  Chunks doubted;
  if (std::exchange(target.generation, generation) != generation) {
    target.regions.clear();
    doubted.assign(target.chunks.begin(), target.chunks.end());
  }
  const auto above = target.regions.upper_bound(address);
  if (above != target.regions.end() && above->second.region.holds(address, 1)) return above->second;

  PLUMB_LET(known, ask(rank, address, doubted, lock));
  if (known.mapping != nullptr) target.chunks.insert(known.mapping);
  // Another thread may have learnt something newer during the wait.
  if (known.region.bytes != 0 && target.generation == generation) {
    target.regions.emplace(known.region.first + known.region.bytes, known);
  }
  return std::move(known);
}

bool RegionCache::knows_unmapped(int rank, std::uint64_t address, std::uint64_t bytes,
                                 const EngineLock& /*lock*/) const {
  const auto target = known_.find(rank);
  // Acquire: pairs with the release in LocalTarget::detach.
  if (target == known_.end() ||
      target->second.generation !=
          targets_[rank].control->generation.load(std::memory_order_acquire)) {
    return false;
  }
  const auto above = target->second.regions.upper_bound(address);
  return above != target->second.regions.end() && above->second.region.mapped == nullptr &&
         above->second.region.holds(address, bytes);
}

// For data that is not inside one region: each block must lie in regions, whatever is between them.
Status RegionCache::check_blocks(int rank, const Access& access, Region region, EngineLock& lock) {
  for (Cursor cursor(access.target.shape); !cursor.done();) {
    const Run run = cursor.next(access.target.footprint.bytes);
    for (std::uint64_t i = 0; i < run.count; ++i) {
      std::uint64_t address = access.offset + run.offset + i * run.stride;
      const std::uint64_t end = address + run.block;
      while (!region.holds(address, end - address)) {
        if (region.holds(address, 1)) address = region.first + region.bytes;
        PLUMB_LET(next, find(rank, address, lock));
        if (next.region.bytes == 0) return not_attached(rank, address, end - address);
        region = next.region;
      }
    }
  }
  return {};
}

MappedMemory RegionCache::use_mapped(int rank, const KnownRegion& known, std::uint64_t address,
                                     std::uint64_t generation) {
  const Region& region = known.region;
  const std::uint64_t shift = address_of(region.mapped) - region.first;
  MappedMemory memory{pointer_to(shift), {known.stripes}};
  if (rank == team_.rank()) {
    memory = local_.memory();
    memory.stripes = memory.directory->find(address);
  }
  pinned_[std::this_thread::get_id()] = known.mapping;
  if (remembers_) {
    recent = {team_.context(),
              &targets_[rank],
              generation,
              std::max<std::uint64_t>(region.first, memory.stripes.first),
              std::min<std::uint64_t>(region.first + region.bytes, memory.stripes.end),
              shift,
              memory.stripes.view};
  }
  return memory;
}

Result<RegionCache::Resolution> RegionCache::resolve(int rank, Access& access) {
  const Control* control = targets_[rank].control;
  access.checked_by_target = control == nullptr && Transfer::is_one_record(access);
  if (access.checked_by_target) return Resolution{};
  const std::uint64_t first = access.target_first();
  const std::uint64_t span = access.target.footprint.end - access.target.footprint.first;
  // Read before the look-up, so that a detach in between voids what this thread remembers.
  const std::uint64_t generation =
      control != nullptr ? control->generation.load(std::memory_order_acquire) : 0;

  EngineLock lock = team_.engine().lock();
  if (control == nullptr && routes_.to(rank).vouches_for(access)) return Resolution{};
  PLUMB_LET(known, find(rank, first, lock));
  if (known.region.bytes == 0) return not_attached(rank, first, span);
  if (known.region.holds(first, span)) {
    if (known.region.mapped == nullptr) return Resolution{};
    return Resolution{use_mapped(rank, known, first, generation)};
  }
  PLUMB_TRY(check_blocks(rank, access, known.region, lock));
  if (rank == team_.rank()) return Resolution{local_.memory()};
  // Its regions may be mapped one by one, and a later update that way must come after this one.
  return Resolution{std::nullopt, control != nullptr && access.is_atomic()};
}

}  // namespace plumb::core
