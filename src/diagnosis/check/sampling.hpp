#pragma once

#include "diagnosis/check/history.hpp"

// How the checker looks at the program's memory, and how often it may.

namespace plumb::core::race {

Time clock_time();

// Copies through the kernel, since the program may have freed the memory or be writing it, and a
// watchpoint may lie on it. Returns whether all of it could be read.
bool read_memory(std::uintptr_t address, Bytes copy);

// Holds work that can be left out to a share of the running time, beyond a first allowance that is
// enough for a small program. Once spent, it pauses until a part of that has built up again.
class Budget {
 public:
  // Charges the processor time that its thread uses while it lives, unless the budget is paused.
  class Charge {
   public:
    explicit Charge(Budget& budget);
    Charge(const Charge&) = delete;
    Charge& operator=(const Charge&) = delete;
    ~Charge();

   private:
    Budget* budget_;
    Time start_;
  };

  void spend(Time time) { balance_ -= time; }
  bool allows(Time now);

 private:
  static constexpr Time kAllowance = 150'000'000;
  static constexpr Time kToResume = 10'000'000;
  static constexpr Time kShare = 20;  // One part in so many.

  Time balance_ = kAllowance;
  Time last_ = 0;
  bool is_paused_ = false;
};

}  // namespace plumb::core::race
