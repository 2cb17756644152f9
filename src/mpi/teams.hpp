#pragma once

#include <memory>

#include "mpi/host.hpp"
#include "team/team.hpp"
#include "window/runtime.hpp"

// The process's runtime, and a team for each communicator that has had a window.

namespace plumb::mpi {

// Starts at the first call.
core::Runtime& runtime();

// Collective at the first call for an intra-communicator; later calls find it in an attribute.
Result<std::shared_ptr<core::Team>> team_of(MPI_Comm comm);

// Before the host ends. The runtime works on, without the host's progress hook.
void detach_runtime_from_host();
// Once the host has ended, and its handles mean nothing.
void forget_teams();
// No window is left. A later session starts a new runtime.
void stop_runtime();

// Arranges for the statistics line and the audit report of this process.
void note_use_of_plumb();

}  // namespace plumb::mpi
