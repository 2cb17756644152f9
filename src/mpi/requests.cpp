#include "mpi/requests.hpp"

#include "base/program_call.hpp"
#include "mpi/errors.hpp"
#include "mpi/polling.hpp"

namespace plumb::mpi {
namespace {

// MPI leaves the status of a one-sided request undefined, but programs do look.
int fill_status(void* /*state*/, MPI_Status* status) {
  status->MPI_SOURCE = MPI_PROC_NULL;
  status->MPI_TAG = MPI_ANY_TAG;
  status->MPI_ERROR = MPI_SUCCESS;
  PLUMB_HOST(Status_set_cancelled)(status, 0);
  return PLUMB_HOST(Status_set_elements)(status, MPI_BYTE, 0);
}
int free_nothing(void* /*state*/) { return MPI_SUCCESS; }
int cancel_nothing(void* /*state*/, int /*complete*/) { return MPI_SUCCESS; }

}  // namespace

Result<MPI_Request> completed_request(MPI_Comm self) {
  MPI_Request request{};
  PLUMB_TRY(PLUMB_HOST(Irecv).checked(nullptr, 0, MPI_BYTE, MPI_PROC_NULL, 0, self, &request));
  return request;
}

Result<MPI_Request> generalized_request() {
  MPI_Request request{};
  PLUMB_TRY(PLUMB_HOST(Grequest_start)
                .checked(fill_status, free_nothing, cancel_nothing, nullptr, &request));
  return request;
}

Result<MPI_Request> RequestTable::add(MPI_Win handle, core::Window& window, core::Ticket ticket) {
  PLUMB_LET(request, generalized_request());
  const auto pending = pending_.lock();
  (*pending)[request] = {.handle = handle, .window = &window, .ticket = ticket};
  count_.store(pending->size(), std::memory_order_relaxed);
  return request;
}

RequestProgress RequestTable::advance(std::span<const MPI_Request> requests, CompletionMode mode,
                                      std::string_view call) {
  core::program_call.name = call.data();
  RequestProgress progress;
  for (MPI_Request request : requests) {
    const std::optional<PendingRequest> entry = claim(request);
    // Only MPI_Win_free can have claimed it, and that completes it.
    if (!entry || entry->claimed) continue;
    const Result<bool> ended = advance_claimed(request, *entry, mode);
    if (!ended.ok()) {
      progress.code = raise_on_window(entry->handle, call, ended.status());
    } else if (!*ended) {
      progress.still_pending = true;
    }
  }
  return progress;
}

void RequestTable::abandon(MPI_Request request) {
  if (const std::optional<PendingRequest> entry = claim(request); entry && !entry->claimed) {
    complete_claimed(request);
  }
}

Status RequestTable::complete_all_of(core::Window& window) {
  Status failure;
  for (core::Backoff backoff; any_pending(); pause_or_yield(backoff)) {
    const std::vector<MPI_Request> requests = requests_of(window);
    if (requests.empty()) break;
    for (MPI_Request request : requests) {
      const std::optional<PendingRequest> entry = claim(request);
      if (!entry || entry->claimed) continue;
      const Result<bool> ended = advance_claimed(request, *entry, CompletionMode::wait);
      if (!ended.ok()) failure = ended.status();
    }
  }
  return failure;
}

// Returns the entry as it was, so a claimed one belongs to another thread.
std::optional<RequestTable::PendingRequest> RequestTable::claim(MPI_Request request) {
  const auto pending = pending_.lock();
  const auto found = pending->find(request);
  if (found == pending->end()) return std::nullopt;
  const PendingRequest entry = found->second;
  found->second.claimed = true;
  return entry;
}

// Ends a claim. A failed operation has ended too.
Result<bool> RequestTable::advance_claimed(MPI_Request request, const PendingRequest& entry,
                                           CompletionMode mode) {
  Result<bool> ended = guarded([&]() -> Result<bool> {
    if (mode == CompletionMode::test) return entry.window->test(entry.ticket);
    PLUMB_TRY(entry.window->wait(entry.ticket));
    return true;
  });
  if (ended.ok() && !*ended) {
    pending_.lock()->at(request).claimed = false;
  } else {
    complete_claimed(request);
  }
  return ended;
}

void RequestTable::complete_claimed(MPI_Request request) {
  {
    const auto pending = pending_.lock();
    pending->erase(request);
    count_.store(pending->size(), std::memory_order_relaxed);
  }
  PLUMB_HOST(Grequest_complete)(request);
}

std::vector<MPI_Request> RequestTable::requests_of(const core::Window& window) {
  const auto pending = pending_.lock();
  std::vector<MPI_Request> requests;
  for (const auto& [request, entry] : *pending) {
    if (entry.window == &window) requests.push_back(request);
  }
  return requests;
}

}  // namespace plumb::mpi
