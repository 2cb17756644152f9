#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "datatype/element.hpp"
#include "mpi/host.hpp"

// MPI's predefined datatypes in the core's terms.

namespace plumb::mpi {

// These are empty for a type that the core has no arithmetic for. `size` is the host's.
std::optional<core::Element> element_of_named(MPI_Datatype type, std::int64_t size);
std::optional<core::Element> element_of_f90(int combiner, std::span<const std::int64_t> arguments,
                                            std::int64_t size);

}  // namespace plumb::mpi
