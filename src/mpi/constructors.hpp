#pragma once

#include <cstdint>
#include <span>

#include "datatype/layout.hpp"
#include "mpi/host.hpp"

// MPI's datatype constructors as layouts.

namespace plumb::mpi {

// `arguments` are the constructor's numbers in the order of its C signature, and `items` are its
// datatypes. `extent` is the host's, which knows of resizing, padding and bound markers.
Result<core::LayoutPtr> construct_layout(int combiner, std::span<const std::int64_t> arguments,
                                         std::span<const core::LayoutPtr> items,
                                         std::int64_t extent);

}  // namespace plumb::mpi
