#pragma once

#include "base/settings.hpp"
#include "mpi/host.hpp"

namespace plumb::mpi {

// Empty for MPI_INFO_NULL.
Result<core::InfoEntries> read_info(MPI_Info info);

// A new object, which the caller frees.
Result<MPI_Info> make_info(const core::InfoEntries& entries);

// If `info` has it.
void drop_key(MPI_Info info, const char* key);

// Whether PLUMB_SERVE is false and no key says otherwise. The adapter then acts as if it were not
// loaded, and the other ranks take it so.
bool is_switched_off(MPI_Info info);

// For a call that allocates nothing, to which the required alignment is just a hint.
void drop_bad_alignment(core::InfoEntries& entries);

}  // namespace plumb::mpi
