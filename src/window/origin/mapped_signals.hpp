#pragma once

#include <cstdint>

#include "window/shared/node_block.hpp"

namespace plumb::core {

// What an origin can do for signals by itself, where it maps a target's control words but not its
// memory: add to its counters, and post short puts to its mailbox. Under the engine's lock.
class MappedSignals {
 public:
  // With a null `target`, it can do neither.
  MappedSignals(const NodeBlock& block, Control* target)
      : counters_(block.counters_of(target)), mailbox_(block.mailbox_of(target)) {}

  // Each does its job and returns true, or does nothing. The caller has no signal under way by
  // message, which these would overtake.
  bool try_raise(const Signal& signal) {
    if (counters_ == nullptr || !has_delivered(posted_)) return false;
    counters_->raise(signal);
    return true;
  }
  bool try_post(const SignalLane::Put& put, const void* source) {
    if (lane_ == nullptr && !claim_lane()) return false;
    if (posted_ - taken_ == SignalLane::kSlots && !has_delivered(taken_ + 1)) return false;
    lane_->post(++posted_, put, source);
    counters_->bell().increment_if_slept_on();
    return true;
  }

  bool may_post(std::uint64_t bytes) const {
    return mailbox_ != nullptr && bytes <= SignalLane::kMostBytes;
  }

  // How many puts were posted; the number wraps.
  std::uint32_t posted() const { return posted_; }
  bool has_delivered(std::uint32_t number) {
    if (!is_untaken(number)) return true;
    taken_ = lane_->taken();
    return !is_untaken(number);
  }
  // Without a look at the target's line, which would slow its next delivery.
  bool is_known_idle() const { return taken_ == posted_; }

 private:
  bool is_untaken(std::uint32_t number) const { return number - taken_ - 1 < posted_ - taken_; }

  bool claim_lane() {
    for (SignalLane& lane : *mailbox_) {
      if (!lane.claim()) continue;
      lane_ = &lane;
      return true;
    }
    mailbox_ = nullptr;
    return false;
  }

  SignalCounters* counters_;
  SignalMailbox* mailbox_;
  SignalLane* lane_ = nullptr;
  std::uint32_t posted_ = 0;
  std::uint32_t taken_ = 0;  // As last seen.
};

}  // namespace plumb::core
