#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <cstring>

#include "base/alignment.hpp"
#include "base/prefetch.hpp"
#include "wire/message.hpp"

namespace plumb::core {

// Short signalled puts from one rank of the node to another whose memory it cannot map, past the
// engines of both. The target takes them in whenever it looks at its counters, and before it serves
// any record about the window:
//
//   origin                            target
//     post()  --- a slot ---------->    a wait, a count or the responder: take_each()
//     a flush --- sync record ----->    so that a target that is not looking takes them too
//
// One thread at a time uses each end. All zeroes is a free, empty lane.
class SignalLane {
 public:
  static constexpr std::size_t kMostBytes = 384;
  static constexpr std::uint32_t kSlots = 4;

  struct Put {
    std::uint64_t offset;
    std::uint64_t bytes;
    Signal signal;
  };

  // A lane is its first origin's for good. Relaxed: it publishes nothing.
  bool claim() { return !claimed_.exchange(true, std::memory_order_relaxed); }

  // The origin's end. Puts are numbered from 1, and kSlots of them may be untaken. Sequentially
  // consistent, as the first step in SignalCounters' protocol.
  void post(std::uint32_t number, const Put& put, const void* source) {
    Slot& slot = slot_of(number);
    std::memcpy(slot.data.data(), source, put.bytes);
    slot.bytes = static_cast<std::uint32_t>(put.bytes);
    slot.offset = put.offset;
    slot.signal = put.signal;
    slot.number.store(number);
    prefetch<Use::writing>(slot_of(number + 1).data.data(), put.bytes);
  }
  // Acquire: pairs with the release in take_each(), whose reads end before a slot is reused.
  std::uint32_t taken() const { return taken_.load(std::memory_order_acquire); }

  // The target's end. Any thread may ask this.
  bool has_puts() {
    const std::uint32_t next = taken_.load(std::memory_order_relaxed) + 1;
    return slot_of(next).number.load() == next;
  }
  // Calls `take(put, data)`. A put is whatever the origin wrote, so `take` checks it.
  template <class Take>
  void take_each(Take take) {
    while (has_puts()) {
      const std::uint32_t number = taken_.load(std::memory_order_relaxed) + 1;
      const Slot& slot = slot_of(number);
      prefetch<Use::reading>(slot.data.data(), std::min<std::size_t>(slot.bytes, kMostBytes));
      take(Put{slot.offset, slot.bytes, slot.signal}, slot.data.data());
      taken_.store(number, std::memory_order_release);
    }
  }

 private:
  struct alignas(kLineBytes) Slot {
    std::atomic<std::uint32_t> number;
    std::uint32_t bytes;
    std::uint64_t offset;
    Signal signal;
    // Away from the line that the target polls, and from its neighbour, which a processor fetches
    // too.
    alignas(kLineBytes) std::array<std::byte, kMostBytes> data;
  };

  Slot& slot_of(std::uint32_t number) { return slots_[number % kSlots]; }

  std::atomic<bool> claimed_;
  std::atomic<std::uint32_t> taken_;
  std::array<Slot, kSlots> slots_;
};

// One rank's lanes. The origins that come too late for one send records.
using SignalMailbox = std::array<SignalLane, 4>;

}  // namespace plumb::core
