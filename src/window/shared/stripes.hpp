#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <limits>

#include "base/alignment.hpp"
#include "base/futex.hpp"

namespace plumb::core {

// A spin lock over some granules of one rank's memory. It names its owner, so that a waiter can
// tell a slow one from a dead one. All zeroes is a free stripe.
class alignas(kLineBytes) Stripe {
 public:
  // Acquire: pairs with the release in unlock().
  bool try_lock(std::int32_t pid) {
    std::int32_t free = 0;
    return owner_.compare_exchange_strong(free, pid, std::memory_order_acquire,
                                          std::memory_order_relaxed);
  }
  // The same, but outwaits an owner that updates one element, as a loop that polls a flag does.
  [[gnu::always_inline]] bool try_lock_patiently(std::int32_t pid) {
    constexpr int kMostTries = 16;
    for (int tries = 1; !try_lock(pid); ++tries) {
      if (tries == kMostTries) [[unlikely]]
        return false;
      relax_processor();
    }
    return true;
  }
  // Returns 0, or the pid of an owner that has died.
  [[nodiscard]] std::int32_t lock(std::int32_t pid) { return try_lock(pid) ? 0 : contend(pid); }
  void unlock() { owner_.store(0, std::memory_order_release); }

 private:
  std::int32_t contend(std::int32_t pid);

  std::atomic<std::int32_t> owner_;
};

// The one mechanism that makes the accumulate class atomic, for every type, size and route. Each
// byte of memory has one table and one position in it, whichever window or process reaches it:
// StripeDirectory says which.
class Stripes {
 public:
  static constexpr Alignment kGranule = Alignment::exactly<16 * kKiB>();

  static constexpr std::size_t kCount = 8;

  Stripe& at(std::uint64_t position) { return stripes_[position / kGranule.bytes() % kCount]; }

 private:
  std::array<Stripe, kCount> stripes_;
};

// The stripes of some memory, by the addresses that it has in this process.
struct StripeView {
  Stripes* table = nullptr;
  std::uint64_t shift = 0;  // From an address to its position.

  Stripe& at(std::uintptr_t address) const { return table->at(address + shift); }
  std::uint64_t offset_in_granule(std::uintptr_t address) const {
    return Stripes::kGranule.excess(address + shift);
  }
  bool in_one_granule(std::uintptr_t address, std::uint64_t bytes) const {
    return bytes <= Stripes::kGranule.bytes() - offset_in_granule(address);
  }
};

// Holds all the stripes of some bytes, or none. It never waits, so their order does not matter.
class StripeHold {
 public:
  // Bytes that would need a stripe twice are not held.
  StripeHold(const StripeView& view, std::uintptr_t address, std::uint64_t bytes, std::int32_t pid)
      : view_(view), address_(address) {
    const std::uint64_t granules =
        (view.offset_in_granule(address) + bytes - 1) / Stripes::kGranule.bytes() + 1;
    if (granules > Stripes::kCount) return;
    while (held_ < granules && stripe(held_).try_lock(pid)) ++held_;
    if (held_ < granules) release();
  }
  StripeHold(const StripeHold&) = delete;
  StripeHold& operator=(const StripeHold&) = delete;
  ~StripeHold() { release(); }

  explicit operator bool() const { return held_ != 0; }

 private:
  Stripe& stripe(std::uint64_t granule) const {
    return view_.at(address_ + granule * Stripes::kGranule.bytes());
  }
  void release() {
    while (held_ != 0) stripe(--held_).unlock();
  }

  const StripeView& view_;
  std::uintptr_t address_;
  std::uint64_t held_ = 0;
};

// A view, and the addresses for which it is right.
struct StripeRange {
  StripeView view{};
  std::uintptr_t first = 0;
  std::uintptr_t end = std::numeric_limits<std::uintptr_t>::max();

  bool holds(std::uintptr_t address, std::uint64_t bytes = 1) const {
    return address >= first && address < end && bytes <= end - address;
  }
};

}  // namespace plumb::core
