#pragma once

#include <sched.h>

#include <chrono>
#include <cstdint>
#include <utility>

#include "base/futex.hpp"

namespace plumb::core {

// Paces one wait: it spins briefly, then yields, then tells its owner to sleep.
class Backoff {
 public:
  // Where ranks outnumber processors, spinning only delays the one that is awaited.
  explicit Backoff(bool crowded = false) : phase_(crowded ? Phase::yield : Phase::spin) {}

  // Only reads the clock once it is time to sleep.
  void pause() {
    if (phase_ == Phase::spin && ++spins_ % kSpinsPerLook != 0) {
      relax_processor();
      return;
    }
    look_at_clock();
    if (phase_ == Phase::yield) ::sched_yield();
  }
  bool wants_sleep() const { return phase_ == Phase::sleep; }

  // True after each pause that was long enough to be worth other work.
  bool allows_other_work() const {
    return phase_ != Phase::spin || (spins_ != 0 && spins_ % kSpinsPerLook == 0);
  }

  // Work was found, so more is likely: postpones sleep.
  void note_activity() {
    active_ = true;
    if (phase_ == Phase::sleep) phase_ = Phase::yield;
  }

  // As of the latest pause.
  Clock::duration waited() const { return now_ - began_; }

 private:
  enum class Phase : std::uint8_t { spin, yield, sleep };
  static constexpr unsigned kSpinsPerLook = 32;
  static constexpr std::chrono::microseconds kSpinTime{5};
  static constexpr std::chrono::microseconds kYieldTime{1000};

  // Most waits end before the first look, and so never read the clock.
  void look_at_clock() {
    now_ = Clock::now();
    if (began_ == Clock::time_point()) began_ = quiet_since_ = now_;
    if (std::exchange(active_, false)) quiet_since_ = now_;
    if (now_ - quiet_since_ > kYieldTime) {
      phase_ = Phase::sleep;
    } else if (now_ - quiet_since_ > kSpinTime) {
      phase_ = Phase::yield;
    }
  }

  Phase phase_;
  bool active_ = false;
  unsigned spins_ = 0;
  Clock::time_point began_, quiet_since_, now_;
};

}  // namespace plumb::core
