#pragma once

// The host MPI: its library, and `Abi`, which holds all that differs between the ABIs. The build
// names one file of hosts/ for each adapter; no other file asks which it is.

#include PLUMB_MPI_ABI_HEADER
#include "mpi/hosts/interface.hpp"

static_assert(plumb::mpi::HostAbi<plumb::mpi::Abi>);
