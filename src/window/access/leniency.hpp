#pragma once

#include <bitset>
#include <cstddef>
#include <cstdint>

#include "base/counters.hpp"
#include "window/access/observer.hpp"

namespace plumb::core {

using Violations = std::bitset<kViolationKinds>;

// Which violations one window carries out instead of refusing: none, unless its front door says
// so. Only a call that would be refused asks. Any thread may.
class Leniency {
 public:
  Leniency(Violations tolerated, Observer* observer) : tolerated_(tolerated), observer_(observer) {}

  bool would_tolerate(Violation violation) const {
    return tolerated_[static_cast<std::size_t>(violation)];
  }

  // If so, it has been counted and shown to the observer. No lock may be held.
  [[nodiscard]] bool tolerates(Violation violation) const {
    if (!would_tolerate(violation)) return false;
    note(violation);
    return true;
  }

  void note(Violation violation) const {
    Counters::mine().count(Event::tolerated);
    if (observer_ != nullptr) observer_->saw(violation);
  }

 private:
  Violations tolerated_;
  Observer* observer_;
};

}  // namespace plumb::core
