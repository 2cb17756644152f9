#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

#include "base/names.hpp"
#include "window/origin/route.hpp"
#include "window/shared/control.hpp"

namespace plumb::core {

// One rank of a window, as an origin sees it. Fixed when it is made, but where a field says
// otherwise.
struct Target {
  // Acquire: pairs with the release in Routes::meet.
  bool is_met() const { return met.load(std::memory_order_acquire); }

  // Read by the hot paths.
  std::byte* mapped = nullptr;     // The rank's memory, if this process can address it.
  std::uint64_t direct_bytes = 0;  // How much of it the hot paths may use: all or nothing.
  std::uint64_t direct_unit = 1;
  StripeView stripes;          // Of `mapped`.
  Control* control = nullptr;  // Null unless the rank shares memory with this process.
  PeerWords* words = nullptr;  // What this rank keeps about that one.
  TransportId mapper{};        // What a mapped access counts as.
  // A lock or a start has opened an epoch on this rank. Relaxed: the program orders its calls.
  std::atomic<bool> open = false;

  std::atomic<bool> met = false;  // An access has all it needs. That never ends.
  bool started = false;           // ActiveSync's: it is in the group of the open start.
  bool notified = false;          // ActiveSync's: it has been sent a post or a complete by message.
  TargetExtent extent;  // Known from the start if `control` is, and otherwise once it is met.

  // ActiveSync's: how many of the rank's posts and completions this process has used up.
  std::uint32_t posts_used = 0;
  std::uint32_t completions_used = 0;

  std::unique_ptr<Route> route;  // Made by Routes, under the engine's lock.
};

}  // namespace plumb::core
