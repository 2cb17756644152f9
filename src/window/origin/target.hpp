#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

#include "base/names.hpp"
#include "window/origin/route.hpp"
#include "window/shared/control.hpp"

namespace plumb::core {

// One rank of a window, as an origin sees it. Fixed at creation, but where a field says otherwise.
struct Target {
  TargetExtent extent() const { return {address, bytes, unit}; }

  // Read by the hot paths.
  std::byte* mapped = nullptr;     // The rank's memory, if this process can address it.
  std::uint64_t direct_bytes = 0;  // How much of it the hot paths may use: all or nothing.
  std::uint64_t unit = 1;
  StripeView stripes;          // Of `mapped`.
  Control* control = nullptr;  // Null unless the rank shares memory with this process.
  TransportId mapper{};        // What a mapped access counts as.
  // A lock or a start has opened an epoch on this rank. Relaxed: the program orders its calls.
  std::atomic<bool> open = false;

  bool copyable = false;  // The peer's copy transport reaches its memory.
  bool started = false;   // ActiveSync's: it is in the group of the open start.
  bool notified = false;  // ActiveSync's: it has been sent a post or a complete by message.
  std::uint64_t bytes = 0;
  std::uint64_t address = 0;  // Of its memory, in its own process.

  // ActiveSync's: how many of the rank's posts and completions this process has used up.
  std::uint32_t posts_used = 0;
  std::uint32_t completions_used = 0;

  std::unique_ptr<Route> route;  // Made by Routes at its first use, under the engine's lock.
};
static_assert(sizeof(Target) + sizeof(PeerWords) <= 128, "the budget per window and peer");

}  // namespace plumb::core
