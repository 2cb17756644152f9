#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <string>

#include "base/futex.hpp"

namespace plumb::core {

// A call that has waited for longer than the limit.
struct OverdueWait {
  Clock::duration waited{};
  std::uint64_t context = 0;  // Of the team or window; 0 if it is not known.
  std::string goal;           // As in WaitGoal::describe().
};

// What the tools want of the process's waits. With one, each adds its time to `program_call`.
struct WaitWatch {
  std::optional<Clock::duration> limit;
  // With a limit: called on the waiting thread, which should hold no lock.
  void (*report)(const OverdueWait& wait) = nullptr;
};

// Set once, with release, before the first wait that it should see.
inline constinit std::atomic<const WaitWatch*> wait_watch = nullptr;

}  // namespace plumb::core
