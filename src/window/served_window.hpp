#pragma once

#include <cstdint>
#include <span>

#include "base/status.hpp"
#include "window/control.hpp"
#include "window/regions.hpp"

namespace plumb::core {

// What messages can reach of one window in this process. Under the engine's lock.
struct ServedWindow {
  int rank = 0;
  std::byte* base = nullptr;
  std::uint64_t bytes = 0;
  Control* control = nullptr;
  bool dynamic = false;
  RegionTable regions;
  std::span<Notices> notices;  // By rank.
  Status refusal;              // The first that a target has sent since the last flush.
};

}  // namespace plumb::core
