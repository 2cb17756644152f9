#pragma once

#include "mpi/host.hpp"
#include "window/window.hpp"

// Operations whose counts, types and reduction do not go together, but which some host carries out.
// Each is restated as one that the core accepts.

namespace plumb::mpi {

// The core has refused `operation` with `refusal`, which stands unless the operation has one
// sensible meaning. It is complete at the origin when this returns.
[[gnu::cold]] Status issue_mismatched(core::Window& window, const core::Operation& operation,
                                      Status refusal);

// The same for a compare-and-swap of any type. It compares bits, as Open MPI does.
[[gnu::cold]] Status swap_bits(core::Window& window, const core::Operation& operation);

}  // namespace plumb::mpi
