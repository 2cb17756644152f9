#include "mpi/requests.hpp"

#include <mutex>
#include <optional>
#include <unordered_map>
#include <vector>

#include "mpi/errors.hpp"
#include "mpi/progress.hpp"
#include "mpi/stand_ins.hpp"

namespace plumb::mpi {
namespace {

struct PendingRequest {
  MPI_Win handle{};
  core::Window* window = nullptr;
  core::Ticket ticket;
  bool claimed = false;  // A thread is advancing it, outside the table's lock.
};

struct RequestTable {
  std::mutex mutex;
  std::unordered_map<MPI_Request, PendingRequest> pending;
};

RequestTable& request_table() {
  static auto& table = *new RequestTable;
  return table;
}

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

// Returns the entry as it was, so a claimed one belongs to another thread.
std::optional<PendingRequest> claim(MPI_Request request) {
  RequestTable& table = request_table();
  const std::lock_guard lock(table.mutex);
  const auto found = table.pending.find(request);
  if (found == table.pending.end()) return std::nullopt;
  const PendingRequest entry = found->second;
  found->second.claimed = true;
  return entry;
}

// Ends a claim. A failed operation has ended too.
Result<bool> advance_claimed(MPI_Request request, const PendingRequest& entry, Patience patience) {
  Result<bool> ended = guarded([&]() -> Result<bool> {
    if (patience == Patience::test) return entry.window->test(entry.ticket);
    PLUMB_TRY(entry.window->wait(entry.ticket));
    return true;
  });
  RequestTable& table = request_table();
  {
    const std::lock_guard lock(table.mutex);
    if (ended.ok() && !*ended) {
      table.pending.at(request).claimed = false;
      return false;
    }
    table.pending.erase(request);
    pending_request_count.store(table.pending.size(), std::memory_order_relaxed);
  }
  PLUMB_HOST(Grequest_complete)(request);
  return ended;
}

std::vector<MPI_Request> requests_of(const core::Window& window) {
  RequestTable& table = request_table();
  const std::lock_guard lock(table.mutex);
  std::vector<MPI_Request> requests;
  for (const auto& [request, entry] : table.pending) {
    if (entry.window == &window) requests.push_back(request);
  }
  return requests;
}

}  // namespace

Result<MPI_Request> finished_request() {
  MPI_Request request{};
  PLUMB_TRY(
      PLUMB_HOST(Irecv).checked(nullptr, 0, MPI_BYTE, MPI_PROC_NULL, 0, private_comm(), &request));
  return request;
}

Result<MPI_Request> generalized_request() {
  MPI_Request request{};
  PLUMB_TRY(PLUMB_HOST(Grequest_start)
                .checked(fill_status, free_nothing, cancel_nothing, nullptr, &request));
  return request;
}

Result<MPI_Request> pending_request(MPI_Win handle, core::Window& window, core::Ticket ticket) {
  PLUMB_LET(request, generalized_request());
  RequestTable& table = request_table();
  const std::lock_guard lock(table.mutex);
  table.pending[request] = {.handle = handle, .window = &window, .ticket = ticket};
  pending_request_count.store(table.pending.size(), std::memory_order_relaxed);
  return request;
}

Advance advance_requests(std::span<const MPI_Request> requests, Patience patience,
                         std::string_view call) {
  Advance advance;
  for (MPI_Request request : requests) {
    const std::optional<PendingRequest> entry = claim(request);
    // Only MPI_Win_free can have claimed it, and that completes it.
    if (!entry || entry->claimed) continue;
    const Result<bool> ended = advance_claimed(request, *entry, patience);
    if (!ended.ok()) {
      advance.code = raise_on_window(entry->handle, call, ended.status());
    } else if (!*ended) {
      advance.still_pending = true;
    }
  }
  return advance;
}

Status finish_requests_of(core::Window& window) {
  Status failure;
  for (core::Backoff backoff; any_request_pending(); pause_awake(backoff)) {
    const std::vector<MPI_Request> requests = requests_of(window);
    if (requests.empty()) break;
    for (MPI_Request request : requests) {
      const std::optional<PendingRequest> entry = claim(request);
      if (!entry || entry->claimed) continue;
      const Result<bool> ended = advance_claimed(request, *entry, Patience::wait);
      if (!ended.ok()) failure = ended.status();
    }
  }
  return failure;
}

}  // namespace plumb::mpi
