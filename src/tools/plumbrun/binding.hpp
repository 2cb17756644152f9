#pragma once

#include <vector>

#include "base/status.hpp"
#include "tools/plumbrun/options.hpp"

namespace plumb::run {

// The kernel's numbers of some processors. Empty for "leave it unbound".
using Processors = std::vector<unsigned>;

// Each rank's processors, from among those that plumbrun itself may use. `automatic` gives each
// an equal share, and binds nothing if there are more ranks than processors.
core::Result<std::vector<Processors>> plan_binding(BindTo bind_to, int ranks);

}  // namespace plumb::run
