#pragma once

#include <map>

#include "engine/progress.hpp"
#include "memory/own_memory.hpp"
#include "window/target/responder.hpp"

namespace plumb::core {

// This rank as the target of one window: has the responder serve it for as long as this object
// lives. Thread-safe; it takes the engine's lock where it needs it.
class LocalTarget {
 public:
  // `claim` is on a created window's memory, and `for_regions` says what to do with attached
  // memory.
  LocalTarget(Progress& progress, Responder& responder, ServedWindow served, MemoryClaim claim = {},
              MemoryClaim::Wish for_regions = MemoryClaim::Wish::stay);
  LocalTarget(const LocalTarget&) = delete;
  LocalTarget& operator=(const LocalTarget&) = delete;
  ~LocalTarget();

  // For a window that sends or serves messages: they are answered while the program computes.
  Status use_messages();
  bool uses_messages() const { return uses_messages_; }
  // Lets peers copy to and from the window by that transport, unless that refuses the memory.
  void register_memory(TransportId transport);

  // Null if the window has no mailboxes.
  MailboxReader* mailbox() const { return served_.mailbox.get(); }
  const MappedMemory& memory() const { return served_.memory; }
  const ServedWindow& served(const EngineLock& /*lock*/) const { return served_; }

  // As RegionTable::attach.
  Result<bool> attach(void* base, std::uint64_t bytes, bool may_overlap);
  // Waits for the ranks that hold a key to that memory.
  Status detach(const void* base);
  // Of 0 bytes if nothing is attached there.
  Region region_at(std::uint64_t address, const EngineLock& lock) const;

  // See LockServer::find_lost_holder.
  Peer* find_lost_holder(const EngineLock& /*lock*/) {
    return responder_.locks().find_lost_holder(served_);
  }

  // Another thread of this process may have written the window for a peer. It did so under the
  // engine's lock, so taking that orders its writes before the program's reads.
  void see_served_updates() {
    if (uses_messages_) progress_.poll(progress_.engine().lock());
  }
  // The other way round. A peer's next message is ordered after the program's accesses through that
  // peer, which is true of the processor but more than C++ or ThreadSanitizer knows.
  void publish_own_accesses() {
    if (uses_messages_) const EngineLock lock = progress_.engine().lock();
  }

 private:
  void deregister(const Region& range, EngineLock& lock);

  Progress& progress_;
  Responder& responder_;
  ServedWindow served_;
  MemoryClaim claim_;
  MemoryClaim::Wish wish_for_regions_;
  std::multimap<AddressRange, MemoryClaim> region_claims_;  // Under the engine's lock.
  bool uses_messages_ = false;                              // Fixed at creation.
};

}  // namespace plumb::core
