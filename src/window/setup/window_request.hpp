#pragma once

#include <cstdint>

#include "base/settings.hpp"
#include "base/status.hpp"
#include "window/access/arguments.hpp"

namespace plumb::core {

// One rank's arguments for a new window.
struct WindowRequest {
  Flavor flavor = Flavor::allocated;
  void* base = nullptr;  // Created windows only.
  std::uint64_t bytes = 0;
  std::int64_t displacement_unit = 1;
  InfoEntries info{};
  Status refusal{};  // A fault that the front door found; it fails the call on every rank.
};

inline bool allocates(Flavor flavor) {
  return flavor == Flavor::allocated || flavor == Flavor::shared;
}

}  // namespace plumb::core
