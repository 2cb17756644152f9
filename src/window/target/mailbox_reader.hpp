#pragma once

#include <mutex>

#include "kernels/copy.hpp"
#include "window/shared/node_block.hpp"
#include "window/shared/regions.hpp"

namespace plumb::core {

// The target's end of its mailbox: writes the puts to the window and raises their signals.
// Thread-safe, under a lock of its own that may be taken under the engine's.
class MailboxReader {
 public:
  MailboxReader(const NodeBlock& block, Control& own, std::byte* base, std::uint64_t bytes)
      : mailbox_(*block.mailbox_of(&own)),
        counters_(*block.counters_of(&own)),
        signals_(block.signal_count()),
        base_(base),
        bytes_(bytes) {}

  // Returns whether there was a put.
  bool deliver() {
    bool found = false;
    for (SignalLane& lane : mailbox_) {
      if (!lane.has_puts()) continue;
      deliver(lane);
      found = true;
    }
    return found;
  }

 private:
  // The origin has checked its put, so one that is wrong was overwritten, and is dropped.
  void deliver(SignalLane& lane) {
    const std::lock_guard lock(mutex_);
    lane.take_each([this](const SignalLane::Put& put, const std::byte* data) {
      if (put.bytes > SignalLane::kMostBytes || !is_valid(put.signal, signals_) ||
          !Region{0, bytes_}.holds(put.offset, put.bytes)) {
        return;
      }
      copy_bytes(displaced(base_, static_cast<std::int64_t>(put.offset)), data, put.bytes);
      counters_.raise(put.signal);
    });
  }

  SignalMailbox& mailbox_;
  SignalCounters& counters_;
  int signals_;
  std::byte* base_;
  std::uint64_t bytes_;
  std::mutex mutex_;
};

}  // namespace plumb::core
