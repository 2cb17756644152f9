#pragma once

#include <cstdint>
#include <span>
#include <unordered_set>

#include "engine/engine.hpp"
#include "window/shared/regions.hpp"
#include "window/shared/updater.hpp"
#include "window/target/registered_regions.hpp"

namespace plumb::core {

// What messages can reach of one window in this process.
struct ServedWindow {
  // Fixed at creation.
  int rank = 0;
  std::span<Peer* const> members;
  MappedMemory memory;
  std::uint64_t bytes = 0;
  bool dynamic = false;
  const NodeBlock* block = nullptr;
  Control* control = nullptr;
  std::shared_ptr<const ProcessStripes> process_stripes;  // If the memory is the program's.

  // Under the engine's lock.
  RegionTable regions{};
  RegisteredRegions registered{};
  std::unordered_set<Peer*> lock_holders{};  // Those that took the lock by message.
};

}  // namespace plumb::core
