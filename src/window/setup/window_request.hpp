#pragma once

#include <cstdint>

#include "base/settings.hpp"
#include "base/status.hpp"
#include "window/access/arguments.hpp"
#include "window/access/leniency.hpp"

namespace plumb::core {

// One rank's arguments for a new window.
struct WindowRequest {
  Flavor flavor = Flavor::allocated;
  void* base = nullptr;  // Created windows only.
  std::uint64_t bytes = 0;
  std::int64_t displacement_unit = 1;
  InfoEntries info{};
  Status refusal{};  // A fault that the front door found; it fails the call on every rank.
  Violations tolerated{};
  FrontDoor door = FrontDoor::native;
};

inline bool allocates(Flavor flavor) {
  return flavor == Flavor::allocated || flavor == Flavor::shared;
}

inline bool has_null_base(const WindowRequest& request) {
  return request.flavor == Flavor::created && request.base == nullptr && request.bytes != 0;
}

}  // namespace plumb::core
