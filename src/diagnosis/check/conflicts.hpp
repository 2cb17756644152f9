#pragma once

#include <span>
#include <vector>

#include "diagnosis/check/finding.hpp"
#include "diagnosis/check/happens_before.hpp"

namespace plumb::core::race {

// What the target's hints and its front door allow.
struct TargetRules {
  bool no_locks = false;
  bool same_op = false;             // Not even a fetch alone may meet another operation.
  bool mixes_reductions = false;    // Different ones may meet on an element.
  bool has_every_operation = true;  // None was dropped, so a change that none explains is a store.
};

struct Verdict {
  std::vector<Finding> findings;
  bool is_partial = false;  // There were too many blocks to keep them all in view.
};

// Judges all accesses to one target, which are sorted by their beginning.
Verdict find_conflicts(std::span<const AccessRecord> records, const TargetRules& rules,
                       HappensBefore& order);

}  // namespace plumb::core::race
