#include "window/target/local_target.hpp"

#include "engine/wait.hpp"

namespace plumb::core {

LocalTarget::LocalTarget(Progress& progress, Responder& responder, ServedWindow served,
                         MemoryClaim claim, MemoryClaim::Wish for_regions)
    : progress_(progress),
      responder_(responder),
      served_(std::move(served)),
      claim_(std::move(claim)),
      wish_for_regions_(for_regions) {
  if (served_.block->mailbox_of(served_.control) != nullptr) {
    served_.mailbox = std::make_unique<MailboxReader>(*served_.block, *served_.control,
                                                      served_.memory.base, served_.bytes);
  }
  const EngineLock lock = progress_.engine().lock();
  if (served_.memory.base != nullptr) {
    progress_.engine().lasting().add(this, {served_.memory.base, served_.bytes});
  }
  responder_.add(served_);
}

LocalTarget::~LocalTarget() {
  const EngineLock lock = progress_.engine().lock();
  responder_.remove(served_.context);
  if (uses_messages_) progress_.add_clients(-1);
  // These call into transports.
  served_.registrations.clear();
  served_.registered = {};
  progress_.engine().lasting().remove_all(this);
  claim_ = {};
  region_claims_.clear();
}

Status LocalTarget::use_messages() {
  PLUMB_TRY(progress_.start_agent(progress_.engine().lock()));
  if (!std::exchange(uses_messages_, true)) progress_.add_clients(1);
  return {};
}

void LocalTarget::register_memory(TransportId transport) {
  const EngineLock lock = progress_.engine().lock();
  auto made =
      progress_.engine().transport(transport).register_memory({served_.memory.base, served_.bytes});
  if (made.ok()) served_.registrations[transport] = std::move(*made);
}

Result<bool> LocalTarget::attach(void* base, std::uint64_t bytes, bool may_overlap) {
  EngineLock lock = progress_.engine().lock();
  PLUMB_LET(overlaps, served_.regions.attach(address_of(base), bytes, may_overlap));
  const Bytes memory(static_cast<std::byte*>(base), bytes);
  region_claims_.emplace(AddressRange::of(memory), MemoryClaim(memory, wish_for_regions_));
  progress_.engine().lasting().add(this, memory);
  // A program that frees memory without detaching it may have other pages there by now.
  if (overlaps) {
    served_.control->generation.fetch_add(1, std::memory_order_release);  // As in detach().
    progress_.engine().lasting().distrust(memory);
    deregister({address_of(base), bytes}, lock);
  }
  return overlaps;
}

Status LocalTarget::detach(const void* base) {
  EngineLock lock = progress_.engine().lock();
  PLUMB_LET(bytes, served_.regions.detach(address_of(base)));
  // Release: pairs with the acquire of every origin that is about to use what it knows.
  served_.control->generation.fetch_add(1, std::memory_order_release);
  responder_.drop_stranded_puts();
  deregister({address_of(base), bytes}, lock);
  const Bytes memory(pointer_to(address_of(base)), bytes);
  progress_.engine().lasting().remove(this, memory);
  if (const auto claim = region_claims_.find(AddressRange::of(memory));
      claim != region_claims_.end()) {
    region_claims_.erase(claim);
  }
  return {};
}

// All holders are asked first, so the waits overlap. The card may write to the memory until they
// answer, so the failure of another rank ends no wait.
void LocalTarget::deregister(const Region& range, EngineLock& lock) {
  RegisteredRegions& registered = served_.registered;
  for (const std::uint64_t number :
       registered.revoke({progress_.engine(), *served_.members, served_.context}, range)) {
    while (const std::optional<int> rank = registered.retire(number)) {
      Peer& holder = progress_.engine().peer(served_.members->process(*rank));
      Wait(progress_, *served_.members, *rank).despite_failures(lock, [&] {
        return !registered.is_held_by(holder, number) || !holder.gone.ok();
      });
      registered.release(holder, number);
    }
  }
}

Region LocalTarget::region_at(std::uint64_t address, const EngineLock& /*lock*/) const {
  const Region* region = served_.regions.find(address);
  return region != nullptr ? *region : Region{};
}

}  // namespace plumb::core
