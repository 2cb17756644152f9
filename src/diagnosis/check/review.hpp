#pragma once

#include <functional>
#include <string>
#include <vector>

#include "diagnosis/check/conflicts.hpp"
#include "diagnosis/check/reporter.hpp"
#include "team/team.hpp"

namespace plumb::core::race {

// What one rank brings to the review of a window.
struct Testimony {
  std::vector<AccessRecord> records;
  std::vector<Finding> findings;  // Those that it has made alone.
  Visibility visibility;          // Without the slack.
  TargetRules rules;
  Time since = 0;  // The last review.
  std::function<EventLog()> log;
  // Runs when all that the ranks have recorded as complete is so, and none has gone on.
  std::function<void()> at_standstill;
  WindowIdentity title;
  FrontDoor door = FrontDoor::native;
  bool writes = false;  // True on one rank.
};

// Collective. Each record goes to its target, which judges all that it gets, and the findings of
// all targets are reported. Returns the accesses to this rank's memory.
Result<std::vector<AccessRecord>> review(Team& team, Testimony testimony);

}  // namespace plumb::core::race
