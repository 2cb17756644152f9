#pragma once

#include "window/access/observer.hpp"

namespace plumb::core {

// PLUMB_AUDIT's observer: finds misaligned buffers and ends of different types in each operation,
// and enters them in the audit. It has no state.
class Auditor final : public Observer {
 public:
  using Observer::saw;
  void saw(const ObservedOperation& call, const Status& outcome) override;
};

}  // namespace plumb::core
