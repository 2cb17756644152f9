#pragma once

#include "base/settings.hpp"
#include "mpi/host.hpp"

namespace plumb::mpi {

// Fails if a window with this info, or any buffer of an operation on it, may lie on a GPU: a GPU
// runtime is loaded, the host takes its pointers, and the info does not rule them out.
Status check_no_device_memory(const core::InfoEntries& info);

}  // namespace plumb::mpi
