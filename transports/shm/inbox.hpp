#pragma once

#include <atomic>
#include <cstdint>

#include "base/status.hpp"
#include "memory/segment.hpp"
#include "transports/shm/handover.hpp"
#include "transports/shm/ring.hpp"

namespace plumb::core::shm {

// The memory that a process shares with every peer on its node.
struct Inbox {
  // Written by the owner alone, and rarely, so peers read them from their own caches.
  alignas(kLineBytes) std::atomic<bool> polling;
  std::atomic<bool> finished;
  std::atomic<ProcessId> first_failure;  // 0 for none.

  Ring ring;
};

// A process's shm entry in its endpoint address.
struct InboxKeys {
  FileKey inbox;
  FileKey doorbell;
  HandoverOffer handover{};
};
ByteString encode(const InboxKeys& keys);
Result<InboxKeys> decode_inbox_keys(ConstBytes bytes);

class MappedInbox {
 public:
  // Touches no page.
  static Result<MappedInbox> of(const SharedFile& file);

  // Zeroed memory is an empty Inbox.
  Inbox* operator->() const { return static_cast<Inbox*>(static_cast<void*>(mapping_.data())); }

 private:
  explicit MappedInbox(Mapping mapping) : mapping_(std::move(mapping)) {}
  Mapping mapping_;
};

}  // namespace plumb::core::shm
