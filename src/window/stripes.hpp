#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "base/alignment.hpp"
#include "base/status.hpp"

namespace plumb::core {

// A spin lock over some granules of one rank's window. It names its owner, so that a waiter can
// tell a slow one from a dead one. All zeroes is a free stripe.
class alignas(kLineBytes) Stripe {
 public:
  // Acquire: pairs with the release in unlock().
  bool try_lock(std::int32_t pid) {
    std::int32_t free = 0;
    return owner_.compare_exchange_strong(free, pid, std::memory_order_acquire,
                                          std::memory_order_relaxed);
  }
  // Returns 0, or the pid of an owner that has died.
  [[nodiscard]] std::int32_t lock(std::int32_t pid) { return try_lock(pid) ? 0 : contend(pid); }
  void unlock() { owner_.store(0, std::memory_order_release); }

 private:
  std::int32_t contend(std::int32_t pid);

  std::atomic<std::int32_t> owner_;
};

// The one mechanism that makes the accumulate class atomic, for every type, size and route.
class Stripes {
 public:
  static constexpr Alignment kGranule = Alignment::exactly<16 * kKiB>();

  Stripe& at(std::uint64_t offset) { return stripes_[offset / kGranule.bytes() % stripes_.size()]; }

  static bool in_one_granule(std::uint64_t offset, std::uint64_t bytes) {
    return kGranule.excess(offset) + bytes <= kGranule.bytes();
  }

 private:
  std::array<Stripe, 8> stripes_;
};

}  // namespace plumb::core
