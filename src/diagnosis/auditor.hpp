#pragma once

#include "window/access/observer.hpp"

namespace plumb::core {

// PLUMB_AUDIT's observer: finds misaligned buffers and ends of different types in each operation,
// and enters them in the audit. It has no state.
class Auditor final : public Observer {
 public:
  void saw(const Operation& operation, const Access& access, const Status& outcome) override;
  void saw(const Synchronization& /*call*/, const Status& /*outcome*/) override {}
  void saw(Violation /*violation*/) override {}
};

}  // namespace plumb::core
