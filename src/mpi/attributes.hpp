#pragma once

#include "mpi/windows.hpp"

namespace plumb::mpi {

// Deletes the program's attributes of a window that is being freed, and so runs their callbacks.
// Returns the host's code, for which the host has called the window's error handler.
int delete_attributes(MPI_Win handle, ServedWindow& window);

}  // namespace plumb::mpi
