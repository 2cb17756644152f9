#pragma once

#include "base/settings.hpp"
#include "mpi/host.hpp"

namespace plumb::mpi {

// Empty for MPI_INFO_NULL.
Result<core::InfoEntries> read_info(MPI_Info info);

// A new object, which the caller frees.
Result<MPI_Info> make_info(const core::InfoEntries& entries);

// Whether the entries say plumb_serve=false.
bool left_to_host(const core::InfoEntries& entries);

}  // namespace plumb::mpi
