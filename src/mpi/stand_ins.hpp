#pragma once

#include <atomic>
#include <optional>
#include <vector>

#include "mpi/host.hpp"
#include "mpi/synchronized.hpp"

namespace plumb::mpi {

// The handle of a plumb window is a real host window, empty and of this process alone. So the host
// keeps its name, error handler and attributes, and converts it to and from Fortran. Making one
// takes up to milliseconds, so they are pooled.
//
// Thread-safe. The lock of `pool_` also orders the collective calls on the private communicator.
class StandInPool {
 public:
  // Nameless and with the fatal error handler. `parent` is any communicator of this process; the
  // call is not collective.
  Result<MPI_Win> acquire(MPI_Comm parent);

  // The handle has no attributes left, unless `reusable` is false.
  void release(MPI_Win handle, bool reusable = true);

  // Whether this is the handle of a window that the program has freed.
  bool is_idle(MPI_Win handle);

  // A communicator of this process alone. It exists while any stand-in is in use.
  MPI_Comm private_comm() const { return comm_; }
  // A request that never completes, so that asking for its status makes the host progress.
  std::optional<MPI_Request> progress_request() const {
    MPI_Request request = progress_request_;
    return request != MPI_Request{} ? std::optional(request) : std::nullopt;
  }

  // Around the end of the host or of one session. In between, nothing stays pooled: callbacks of
  // MPI_Finalize may still use and free windows.
  void suspend();
  void resume(bool host_ended);

 private:
  struct Handles {
    std::vector<MPI_Win> idle;
    std::size_t in_use = 0;
    bool suspended = false;
  };

  Result<MPI_Win> make(MPI_Comm parent);
  void free_private_objects_if_unused(const Handles& pool);

  Synchronized<Handles> pool_;
  // Zero, which is no handle in any ABI, until they are made. They change under the lock of
  // `pool_`, and only while no stand-in is in use.
  std::atomic<MPI_Comm> comm_{};
  std::atomic<MPI_Request> progress_request_{};
};

}  // namespace plumb::mpi
