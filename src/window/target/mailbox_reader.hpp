#pragma once

#include <algorithm>

#include "kernels/copy.hpp"
#include "window/shared/node_block.hpp"
#include "window/shared/regions.hpp"

namespace plumb::core {

// The target's end of its mailbox: writes the puts to the window and raises their signals.
class MailboxReader {
 public:
  MailboxReader(const NodeBlock& block, Control& own, std::byte* base, std::uint64_t bytes)
      : mailbox_(*block.mailbox_of(&own)),
        counters_(*block.counters_of(&own)),
        signals_(block.signal_count()),
        base_(base),
        bytes_(bytes) {}

  // Needs no lock.
  bool has_puts() const { return std::ranges::any_of(mailbox_, &SignalLane::has_puts); }

  // Under the engine's lock, like every other write for a peer: see LocalTarget.
  void deliver() {
    for (SignalLane& lane : mailbox_) deliver(lane);
  }

 private:
  // The origin has checked its put, so one that is wrong was overwritten, and is dropped.
  void deliver(SignalLane& lane) {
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
};

}  // namespace plumb::core
