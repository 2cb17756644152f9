#pragma once

#include <atomic>
#include <cstddef>
#include <span>

#include "mpi/host.hpp"
#include "window/window.hpp"

// The requests of MPI_Rput and its kin are the host's, so they mix with any others. One whose
// operation is still under way is a generalized request. No host polls those in every call, so the
// adapter completes them on the program's way into a wait or a test.

namespace plumb::mpi {

// A request that is complete already.
Result<MPI_Request> finished_request();

// A request that completes with MPI_Grequest_complete.
Result<MPI_Request> generalized_request();

// A request that completes with `ticket`.
Result<MPI_Request> pending_request(MPI_Win handle, core::Window& window, core::Ticket ticket);

// Relaxed: a thread that holds a pending request has seen its creation.
inline constinit std::atomic<std::size_t> pending_request_count{0};
inline bool any_request_pending() {
  return pending_request_count.load(std::memory_order_relaxed) != 0;
}

enum class Patience : bool { test, wait };

struct Advance {
  bool still_pending = false;
  int code = MPI_SUCCESS;  // Of a failed operation, whose window's error handler has been called.
};

// Completes those of `requests` that are plumb's and whose operation has ended.
Advance advance_requests(std::span<const MPI_Request> requests, Patience patience,
                         std::string_view call);

// Completes all requests of a window that is about to close. The program may wait for them later.
Status finish_requests_of(core::Window& window);

}  // namespace plumb::mpi
