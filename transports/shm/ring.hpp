#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <optional>

#include "base/alignment.hpp"
#include "base/bytes.hpp"
#include "base/names.hpp"
#include "base/prefetch.hpp"

// A queue of writes from many processes to one, in shared memory that starts zeroed.
//
// A write owns one slot, and if it does not fit there, a run of the data area too. A producer
// claims both with one compare-and-swap on `tail`, fills them, and publishes the slot's sequence.
// The consumer takes slots in order and gives them back by advancing `head`.
//
// The consumer's "asleep" bit is part of `tail`. So of a claim and a falling asleep, the later one
// sees the earlier: either the producer rings the doorbell, or the consumer stays up.
// tests/models/ring.pml checks this.

namespace plumb::core::shm {

inline constexpr std::size_t kSlotCount = 512;
inline constexpr std::size_t kInlineBytes = 112;
inline constexpr std::size_t kDataBytes = 256 * kKiB;
inline constexpr std::size_t kMaxWriteBytes = 33 * kKiB;
// The unit of the data area, and a slot: two lines, since a processor fetches them in pairs.
inline constexpr std::size_t kCellBytes = 128;

struct alignas(kCellBytes) Slot {
  std::atomic<std::uint32_t> sequence;
  // Atomic so that each is read exactly once: the consumer checks what it uses.
  std::atomic<std::uint32_t> bytes;
  std::atomic<ProcessId> sender;
  std::array<std::byte, kInlineBytes> payload;
};
static_assert(sizeof(Slot) == kCellBytes && std::atomic<std::uint64_t>::is_always_lock_free);

struct Ring {
  alignas(kLineBytes) std::atomic<std::uint64_t> tail;  // A Position, and kAsleep.
  alignas(kLineBytes) std::atomic<std::uint64_t> head;  // A Position.
  alignas(kLineBytes) std::array<Slot, kSlotCount> slots;
  alignas(kLineBytes) std::array<std::byte, kDataBytes> data;
};

// How many slots and data cells have been used, each modulo its field's range.
class Position {
 public:
  static constexpr std::uint64_t kAsleep = 1;

  Position() = default;
  explicit Position(std::uint64_t word) : word_(word & ~kAsleep) {}

  std::uint64_t word() const { return word_; }
  Slot& slot(Ring& ring) const { return ring.slots[tickets() % kSlotCount]; }
  // What slot() holds once it is published. Never that of its previous lap, nor of zeroed memory.
  std::uint32_t sequence() const { return static_cast<std::uint32_t>(tickets() + 1); }

  // The position after a write of `bytes`. A run that would cross the end of the data area starts
  // at its beginning instead, so that the consumer can use it in place.
  Position after(std::size_t bytes) const {
    std::uint64_t used = cells();
    if (bytes > kInlineBytes) {
      const std::uint64_t to_end = kCellCount - used % kCellCount;
      used += cells_for(bytes) + (cells_for(bytes) > to_end ? to_end : 0);
    }
    return Position((tickets() + 1) << kTicketShift | (used & kCellMask) << 1);
  }
  // Where the bytes of the write at this position lie.
  std::byte* payload(Ring& ring, std::size_t bytes) const {
    if (bytes <= kInlineBytes) return slot(ring).payload.data();
    return &ring.data[(after(bytes).cells() - cells_for(bytes)) % kCellCount * kCellBytes];
  }

  // Whether all from `head` to here fits the ring. An old `head` errs towards no.
  bool fits_after(Position head) const {
    return ((tickets() - head.tickets()) & kTicketMask) <= kSlotCount &&
           ((cells() - head.cells()) & kCellMask) <= kCellCount;
  }

  bool operator==(const Position&) const = default;

 private:
  static constexpr std::uint64_t kCellCount = kDataBytes / kCellBytes;
  static constexpr unsigned kTicketShift = 22;
  static constexpr std::uint64_t kTicketMask = ~std::uint64_t{0} >> kTicketShift;
  static constexpr std::uint64_t kCellMask = (std::uint64_t{1} << (kTicketShift - 1)) - 1;
  // The cells cannot wrap between two positions whose tickets are within one lap.
  static_assert(kSlotCount * 2 * kMaxWriteBytes / kCellBytes <= kCellMask);

  static std::uint64_t cells_for(std::size_t bytes) {
    return Alignment::exactly<kCellBytes>().round_up(bytes) / kCellBytes;
  }
  std::uint64_t tickets() const { return word_ >> kTicketShift; }
  std::uint64_t cells() const { return word_ >> 1 & kCellMask; }

  std::uint64_t word_ = 0;
};

class Producer {
 public:
  struct Claim {
    Position at;
    Bytes room;
    bool must_wake;  // The consumer sleeps, and this producer alone was told.
  };

  Producer(Ring& ring, ProcessId self) : ring_(ring), self_(self) { reload_head(); }

  // Room for 1 to kMaxWriteBytes bytes, or nothing if the ring is too full.
  std::optional<Claim> claim(std::size_t bytes) {
    // Relaxed: `tail` publishes no data, and its own order of changes decides who wakes whom.
    std::uint64_t seen = ring_.tail.load(std::memory_order_relaxed);
    while (true) {
      const Position at(seen);
      const Position next = at.after(bytes);
      if (!next.fits_after(head_)) {
        if (!reload_head()) return std::nullopt;
        seen = ring_.tail.load(std::memory_order_relaxed);
      } else if (ring_.tail.compare_exchange_weak(seen, next.word(), std::memory_order_relaxed)) {
        return Claim{at, {at.payload(ring_, bytes), bytes}, (seen & Position::kAsleep) != 0};
      }
    }
  }

  void publish(const Claim& claim) {
    Slot& slot = claim.at.slot(ring_);
    slot.bytes.store(static_cast<std::uint32_t>(claim.room.size()), std::memory_order_relaxed);
    slot.sender.store(self_, std::memory_order_relaxed);
    // Release: publishes the above and the payload to the acquire in Consumer::ready.
    slot.sequence.store(claim.at.sequence(), std::memory_order_release);
    // The next write is likely as long, and should not wait for lines that the consumer read last.
    if (const std::size_t bytes = claim.room.size(); bytes > kInlineBytes) {
      prefetch<Use::writing>(claim.at.after(bytes).payload(ring_, bytes), bytes);
    }
  }

 private:
  // Returns whether the consumer has moved.
  bool reload_head() {
    const Position before = head_;
    // Acquire: pairs with Consumer::pop, whose reads must end before the room is reused.
    head_ = Position(ring_.head.load(std::memory_order_acquire));
    return head_ != before;
  }

  Ring& ring_;
  ProcessId self_;
  Position head_;  // A copy, so that the consumer's line is read only when the ring seems full.
};

class Consumer {
 public:
  struct Write {
    ProcessId sender;
    ConstBytes bytes;  // 16-byte aligned, valid until pop(). Empty if the slot makes no sense.
  };

  explicit Consumer(Ring& ring) : ring_(ring) {}

  bool ready() const {
    // Acquire: pairs with Producer::publish.
    return head_.slot(ring_).sequence.load(std::memory_order_acquire) == head_.sequence();
  }

  // The same for any thread. Relaxed: a hint.
  bool seems_ready() const {
    const Position head(ring_.head.load(std::memory_order_relaxed));
    return head.slot(ring_).sequence.load(std::memory_order_relaxed) == head.sequence();
  }

  // Requires ready().
  Write front() const {
    const Slot& slot = head_.slot(ring_);
    const ProcessId sender = slot.sender.load(std::memory_order_relaxed);
    const std::size_t bytes = slot.bytes.load(std::memory_order_relaxed);
    if (bytes > kMaxWriteBytes) return {sender, {}};
    const std::byte* const payload = head_.payload(ring_, bytes);
    if (bytes > kInlineBytes) prefetch<Use::reading>(payload, bytes);
    return {sender, {payload, bytes}};
  }

  void pop(const Write& write) {
    head_ = head_.after(write.bytes.size());
    // Release: pairs with Producer::reload_head.
    ring_.head.store(head_.word(), std::memory_order_release);
  }

  // Asks the next producer to ring. Returns false if a write was claimed before: that one will not.
  bool fall_asleep() {
    // Relaxed, here and below: as in Producer::claim.
    return Position(ring_.tail.fetch_or(Position::kAsleep, std::memory_order_relaxed)) == head_;
  }
  void wake_up() { ring_.tail.fetch_and(~Position::kAsleep, std::memory_order_relaxed); }

 private:
  Ring& ring_;
  Position head_;
};

}  // namespace plumb::core::shm
