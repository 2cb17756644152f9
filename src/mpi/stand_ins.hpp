#pragma once

#include "mpi/host.hpp"

// The handle of a plumb window is a real host window, empty and of this process alone. So the host
// keeps its name, error handler and attributes, and converts it to and from Fortran. Making one
// takes up to milliseconds, so they are pooled.

namespace plumb::mpi {

// Nameless and with the fatal error handler. `parent` is any communicator of this process; the call
// is not collective.
Result<MPI_Win> take_stand_in(MPI_Comm parent);

// The handle has no attributes left, unless `reusable` is false.
void return_stand_in(MPI_Win handle, bool reusable = true);

// Whether this is the handle of a window that the program has freed.
bool is_pooled_stand_in(MPI_Win handle);

// A communicator of this process alone, and a request that does not complete. They exist while any
// stand-in is taken, and may be null otherwise.
MPI_Comm private_comm();
MPI_Request endless_request();

// Around the end of the host or of one session. In between, nothing stays pooled: callbacks of
// MPI_Finalize may still use and free windows.
void suspend_pooling();
void resume_pooling(bool host_ended);

}  // namespace plumb::mpi
