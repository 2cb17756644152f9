#pragma once

#include <optional>

#include "tools/plumbrun/remote.hpp"

namespace plumb::run {

// Where the ranks go, and who starts them.
struct Plan {
  Hosts placement;
  std::optional<Words> handover;  // Another launcher's command; without one, plumbrun does it.
};

// Decides from the options and the environment, to which it adds the variables of -x. Reads the
// host file, but contacts nothing and resolves no name.
core::Result<Plan> make_plan(const Options& options);

}  // namespace plumb::run
