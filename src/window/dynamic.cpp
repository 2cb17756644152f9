// Dynamic windows. Only the target knows its regions. An origin on its node asks about each region
// once, and trusts the answer until the target's generation count moves. Any other origin leaves
// the check to the target, and asks first only if the operation takes more than one record.

#include "datatype/cursor.hpp"
#include "window/window_state.hpp"

namespace plumb::core {
namespace {

Status not_dynamic(std::string_view call) {
  return fail(Code::flavor, "{} needs a dynamic window", call);
}

}  // namespace

Status Window::attach(void* base, std::uint64_t bytes) {
  if (flavor_ != Flavor::dynamic) return not_dynamic("attach");
  if (base == nullptr && bytes != 0)
    return fail(Code::base, "cannot attach {} bytes at NULL", bytes);
  const Lock lock = state_->engine.lock();
  if (bytes != 0) PLUMB_TRY(check_asserted_alignment(state_->hints, base));
  return state_->served.regions.attach({address_of(base), bytes, static_cast<std::byte*>(base)});
}

Status Window::detach(const void* base) {
  if (flavor_ != Flavor::dynamic) return not_dynamic("detach");
  const Lock lock = state_->engine.lock();
  PLUMB_LET(bytes, state_->served.regions.detach(address_of(base)));
  state_->engine.abandon_landings({static_cast<const std::byte*>(base), bytes});
  // Release: pairs with the acquire of every origin that is about to use what it knows.
  state_->served.control->generation.fetch_add(1, std::memory_order_release);
  return {};
}

// Of 0 bytes if nothing is attached there.
Result<Region> Window::ask_for_region(int rank, std::uint64_t address, Lock& lock) {
  const bool on_node = targets_[rank].control != nullptr;
  // The answer may turn the route from messages to a mapping, which must not overtake them.
  if (on_node) PLUMB_TRY(finish({&rank, 1}, Depth::local, lock));
  const auto answer = state_->session(rank).ask(
      {.kind = MessageKind::find_region, .context = context_, .offset = address});
  PLUMB_TRY(state_->wait_for(rank).until(lock, [&] { return answer->arrived; }));

  WireReader reader(answer->payload);
  Region region{reader.get<std::uint64_t>(), reader.get<std::uint64_t>()};
  const std::optional<HeapChunk> chunk = get_chunk(reader);
  if (!reader.finished() || !region.holds(address, 1)) return Region{};
  if (chunk && on_node) region.mapped = state_->peer_heaps.map(*chunk, region.first, region.bytes);
  return region;
}

Result<Region> Window::find_region(int rank, std::uint64_t address, Lock& lock) {
  if (rank == rank_) {
    const Region* own = state_->served.regions.find(address);
    return own != nullptr ? *own : Region{};
  }
  const Control* control = targets_[rank].control;
  if (control == nullptr) return ask_for_region(rank, address, lock);

  const std::uint64_t generation = control->generation.load(std::memory_order_acquire);
  KnownRegions& known = state_->known_regions[rank];
  if (known.generation != generation) known = {generation, {}};
  if (const Region* region = known.table.find(address)) return *region;
  PLUMB_LET(region, ask_for_region(rank, address, lock));
  // Another thread may have learnt the same, or something newer, during the wait.
  if (region.bytes != 0 && known.generation == generation) (void)known.table.attach(region);
  return region;
}

// For data that is not inside one region: each block must lie in regions, whatever is between them.
Status Window::check_blocks_attached(int rank, const Access& access, Region region, Lock& lock) {
  for (Cursor cursor(access.target.shape); !cursor.done();) {
    const Run run = cursor.next(access.target.footprint.bytes);
    for (std::uint64_t i = 0; i < run.count; ++i) {
      std::uint64_t address = access.offset + run.offset + i * run.stride;
      const std::uint64_t end = address + run.block;
      while (!region.holds(address, end - address)) {
        if (region.holds(address, 1)) address = region.first + region.bytes;
        PLUMB_LET(next, find_region(rank, address, lock));
        if (next.bytes == 0) return not_attached(rank, address, end - address);
        region = next;
      }
    }
  }
  return {};
}

Status Window::route_to_regions(int rank, const Access& access, Route& route) {
  const Control* control = targets_[rank].control;
  if (control == nullptr && Transfer::is_one_record(access)) {
    route = {};
    return {};
  }
  const Footprint& reach = access.target.footprint;
  const std::uint64_t first = access.offset + reach.first;
  // Read before the look-up, so that a detach in between voids what this thread remembers.
  const std::uint64_t generation =
      control != nullptr ? control->generation.load(std::memory_order_acquire) : 0;

  Lock lock = state_->engine.lock();
  PLUMB_LET(region, find_region(rank, first, lock));
  if (region.bytes == 0) return not_attached(rank, first, reach.end - reach.first);
  if (!region.holds(first, reach.end - reach.first)) {
    PLUMB_TRY(check_blocks_attached(rank, access, region, lock));
    route.direct = rank == rank_;
    // Its regions may be mapped one by one, and a later update that way must come after this one.
    route.must_complete = control != nullptr && access.is_atomic();
  } else if (region.mapped != nullptr) {
    route.direct = true;
    route.base = pointer_to(address_of(region.mapped) - region.first);
    if (!state_->audited) {
      recent_region = {context_,
                       &targets_[rank],
                       generation,
                       region.first,
                       region.first + region.bytes,
                       address_of(route.base)};
    }
  }
  return {};
}

}  // namespace plumb::core
