#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "datatype/element.hpp"
#include "mpi/handle_cache.hpp"
#include "mpi/host.hpp"

// MPI's predefined datatypes and operations in the core's terms.

namespace plumb::mpi {

// These are empty for a type that the core has no arithmetic for. `size` is the host's.
std::optional<core::Element> element_of_named(MPI_Datatype type, std::int64_t size);
std::optional<core::Element> element_of_f90(int combiner, std::span<const std::int64_t> arguments,
                                            std::int64_t size);

// Holds the operations that find_op() has seen.
inline constinit HandleCache<MPI_Op, const core::Op> op_cache;

// Fails for an operation that the program defined.
Result<core::Op> find_op(MPI_Op op);

}  // namespace plumb::mpi
