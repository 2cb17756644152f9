#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

#include "base/names.hpp"
#include "transports/transport.hpp"
#include "window/control.hpp"

namespace plumb::core {

// What this process has of one rank's lock. A thread is asking for a `pending` one.
enum class Hold : std::uint8_t { none, deferred, pending, shared, exclusive, unchecked };

// One rank of a window, as an origin sees it. The route is settled when the window is made.
struct Target {
  bool holds_lock() const {
    const Hold held = hold.load(std::memory_order_relaxed);
    return held == Hold::shared || held == Hold::exclusive;
  }
  // Acquire: pairs with the store of the thread that got the lock.
  bool awaits_lock() const {
    const Hold held = hold.load(std::memory_order_acquire);
    return held == Hold::deferred || held == Hold::pending;
  }
  // A lock that was taken by message has been released by message before.
  void let_go() {
    if (control != nullptr && holds_lock()) {
      control->lock.release(hold.load(std::memory_order_relaxed) == Hold::exclusive);
    }
    hold.store(Hold::none, std::memory_order_release);
  }

  // Read by the hot paths.
  std::byte* mapped = nullptr;     // The rank's memory, if this process can address it.
  std::uint64_t direct_bytes = 0;  // How much of it the hot paths may use: all or nothing.
  std::uint64_t unit = 1;
  Control* control = nullptr;  // Null unless the rank shares memory with this process.
  TransportId mapper = TransportId::shm;
  // A lock or a start has opened an epoch on this rank. Relaxed: the program orders its calls.
  std::atomic<bool> open = false;
  std::atomic<Hold> hold = Hold::none;

  bool copyable = false;  // The peer's copy transport reaches its memory.
  std::uint64_t bytes = 0;
  std::uint64_t address = 0;  // Of its memory, in its own process.

  // How many of the rank's notices this process has used up, in start and in wait.
  std::uint32_t posts_used = 0;
  std::uint32_t completions_used = 0;

  // Under the engine's lock.
  std::unique_ptr<RemoteMemory> route;
  std::uint64_t last_operation = 0;  // Numbers in the peer's session.
  std::uint64_t last_fetch = 0;
  std::int32_t busy_index = -1;   // Its place among the ranks with incomplete operations.
  bool copying = false;           // The route has unsettled copies.
  std::uint8_t short_copies = 0;  // Since it was last idle; counted only up to a burst.
};
static_assert(sizeof(Target) <= 96, "the budget is 128 bytes per window and peer");

}  // namespace plumb::core
