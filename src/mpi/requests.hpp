#pragma once

#include <atomic>
#include <cstddef>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "mpi/host.hpp"
#include "mpi/synchronized.hpp"
#include "window/window.hpp"

// The requests of MPI_Rput and its kin are the host's, so they mix with any others. One whose
// operation is still under way is a generalized request. No host polls those in every call, so the
// adapter completes them on the program's way into a wait or a test.

namespace plumb::mpi {

// A request that is complete already. `self` is a communicator of this process.
Result<MPI_Request> completed_request(MPI_Comm self);

// A request that completes with MPI_Grequest_complete.
Result<MPI_Request> generalized_request();

enum class CompletionMode : bool { test, wait };

struct RequestProgress {
  bool still_pending = false;
  int code = MPI_SUCCESS;  // Of a failed operation, whose window's error handler has been called.
};

// The requests whose operation is still under way. Thread-safe: a thread claims a request under the
// lock of `pending_`, and advances it outside.
class RequestTable {
 public:
  // Relaxed: a thread that holds a pending request has seen its creation.
  bool any_pending() const { return count_.load(std::memory_order_relaxed) != 0; }

  // A request that completes with `ticket`.
  Result<MPI_Request> add(MPI_Win handle, core::Window& window, core::Ticket ticket);

  // Completes those of `requests` that are plumb's and whose operation has ended.
  RequestProgress advance(std::span<const MPI_Request> requests, CompletionMode mode,
                          std::string_view call);

  // For a request that the program frees. Its operation goes on, and ends as one without a request.
  void abandon(MPI_Request request);

  // Completes all requests of a window that is about to close. The program may wait for them later.
  Status complete_all_of(core::Window& window);

 private:
  struct PendingRequest {
    MPI_Win handle{};
    core::Window* window = nullptr;
    core::Ticket ticket;
    bool claimed = false;
  };

  std::optional<PendingRequest> claim(MPI_Request request);
  Result<bool> advance_claimed(MPI_Request request, const PendingRequest& entry,
                               CompletionMode mode);
  void complete_claimed(MPI_Request request);
  std::vector<MPI_Request> requests_of(const core::Window& window);

  std::atomic<std::size_t> count_{};
  Synchronized<std::unordered_map<MPI_Request, PendingRequest>> pending_;
};

}  // namespace plumb::mpi
