#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>

#include "base/futex.hpp"

namespace plumb::core {

// The passive-target lock of one rank's window. Ranks that map it try it themselves until they get
// it; for the others the target's LockQueue does.
//
// Fairness comes from two gates, which a waiter closes on newcomers for a limited time. They are
// advice only, and mutual exclusion rests on `holders_` alone. All zeroes is a free lock.
class LockWord {
 public:
  struct Attempt {
    bool exclusive = false;
    bool has_waited = false;                // Has waited for a holder, so passes the writers' gate.
    std::chrono::microseconds hold_back{};  // How long to close the gates if the lock is held.
  };
  // The values travel in replies.
  enum class Verdict : std::uint8_t { granted, held, gated };

  // A newcomer's attempt that never reads the clock.
  [[gnu::always_inline]] bool take_if_ungated(bool exclusive) {
    const Gate& gate = exclusive ? writers_gate_ : readers_gate_;
    return gate.load(std::memory_order_relaxed) == 0 && take(exclusive);
  }

  Verdict try_acquire(const Attempt& attempt) {
    if (attempt.exclusive ? !attempt.has_waited && is_closed(writers_gate_)
                          : is_closed(readers_gate_)) {
      return Verdict::gated;
    }
    if (take(attempt.exclusive)) {
      if (attempt.has_waited) set_gates(attempt.exclusive, 0);
      return Verdict::granted;
    }
    if (attempt.hold_back.count() > 0) {
      set_gates(attempt.exclusive, (Clock::now() + attempt.hold_back).time_since_epoch().count());
    }
    return Verdict::held;
  }

  // Release: publishes the epoch's accesses to the acquire in take().
  void release(bool exclusive) {
    if (exclusive) {
      holders_.store(0, std::memory_order_release);
    } else {
      holders_.fetch_sub(1, std::memory_order_release);
    }
  }

  bool is_held(bool exclusive) const {
    const std::uint32_t holders = holders_.load(std::memory_order_relaxed);
    return holders != 0 && (holders == kWriter) == exclusive;
  }

 private:
  using Gate = std::atomic<Clock::rep>;  // When it opens; 0 if it is open. Relaxed: only advice.
  static constexpr std::uint32_t kWriter = ~std::uint32_t{0};

  bool take(bool exclusive) {
    std::uint32_t holders = 0;
    while (!holders_.compare_exchange_weak(holders, exclusive ? kWriter : holders + 1,
                                           std::memory_order_acquire, std::memory_order_relaxed)) {
      if (exclusive ? holders != 0 : holders == kWriter) return false;
    }
    return true;
  }

  static bool is_closed(Gate& gate) {
    Clock::rep opens = gate.load(std::memory_order_relaxed);
    if (opens == 0) return false;
    if (Clock::now().time_since_epoch().count() < opens) return true;
    gate.compare_exchange_strong(opens, 0, std::memory_order_relaxed);
    return false;
  }

  void set_gates(bool exclusive, Clock::rep opens) {
    writers_gate_.store(opens, std::memory_order_relaxed);
    if (exclusive) readers_gate_.store(opens, std::memory_order_relaxed);
  }

  std::atomic<std::uint32_t> holders_;  // The number of readers, or kWriter.
  Gate readers_gate_;
  Gate writers_gate_;
};

// What one waiter asks for over time. It closes the gates for a spell, leaves them open for three
// times as long, and then doubles the spell. So it gets its turn however long the holders stay, yet
// a holder that waits for a new reader is not stuck for good, as it would be under strict fairness.
class LockWaiter {
 public:
  static constexpr std::chrono::microseconds kLongestHoldBack{50'000};

  explicit LockWaiter(bool exclusive) : exclusive_(exclusive) {}

  LockWord::Attempt next_attempt(LockWord::Verdict previous, Clock::time_point now) {
    if (spell_start_ == Clock::time_point()) {
      if (previous != LockWord::Verdict::held) return {.exclusive = exclusive_};
      spell_start_ = now + kFirstSpell;
    }
    if (now < spell_start_) return {.exclusive = exclusive_};
    if (now >= spell_start_ + 4 * spell_) {
      spell_start_ = now;
      spell_ = std::min<Clock::duration>(2 * spell_, kLongestSpell);
    }
    // Renewed at each attempt, so the gates open soon if this process is stopped.
    const auto left = std::chrono::ceil<std::chrono::microseconds>(spell_start_ + spell_ - now);
    return {exclusive_, true, std::clamp(left, {}, kLongestHoldBack)};
  }

 private:
  static constexpr std::chrono::microseconds kFirstSpell{100};
  static constexpr std::chrono::seconds kLongestSpell{8};

  bool exclusive_;
  Clock::time_point spell_start_;
  Clock::duration spell_ = kFirstSpell;
};

}  // namespace plumb::core
