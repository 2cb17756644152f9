// MPI's calls that wait for, test or free a request. They cost two loads, unless a one-sided
// request is pending or the checker is on.

#include <span>

#include "base/program_call.hpp"
#include "mpi/adapter.hpp"
#include "mpi/entry.hpp"
#include "mpi/ordering.hpp"
#include "mpi/polling.hpp"
#include "mpi/serving_calls.hpp"

namespace plumb::mpi {
namespace {

// Bad arguments are left for the host to report.
std::span<const MPI_Request> request_list(int count, const MPI_Request* requests) {
  if (count <= 0 || requests == nullptr) return {};
  return {requests, static_cast<std::size_t>(count)};
}

int first_error(int first, int second) { return first != MPI_SUCCESS ? first : second; }

// Runs the host's call, in which any of its own requests may end.
template <class Host, class... Arguments>
[[gnu::always_inline]] inline int complete_in_host(Host host, Arguments... arguments) {
  return passing_order([] { return OrderingCall{.completes_requests = true}; },
                       [&] { return serving::call(host, arguments...); });
}

// For a call that tests, or that waits for all of its requests.
template <class Host, class... Arguments>
[[gnu::always_inline]] inline int advance_then(std::span<const MPI_Request> requests,
                                               CompletionMode mode, Host host,
                                               Arguments... arguments) {
  if (!adapter.requests.any_pending()) [[likely]] {
    return complete_in_host(host, arguments...);
  }
  core::note_call_site();
  const RequestProgress progress = adapter.requests.advance(requests, mode, Host::name());
  return first_error(progress.code, complete_in_host(host, arguments...));
}

// For a call that waits for any of its requests. The host cannot wait while one of plumb's may be
// the first to end, so until then `test(bool& found)` polls.
template <class Test, class Host, class... Arguments>
[[gnu::always_inline]] inline int poll_then(std::span<const MPI_Request> requests, Test test,
                                            Host host, Arguments... arguments) {
  for (core::Backoff backoff; adapter.requests.any_pending(); pause_or_yield(backoff)) {
    core::note_call_site();
    const RequestProgress progress =
        adapter.requests.advance(requests, CompletionMode::test, Host::name());
    if (progress.code != MPI_SUCCESS)
      return first_error(progress.code, complete_in_host(host, arguments...));
    if (!progress.still_pending) break;
    bool found = false;
    const int code = test(found);
    if (code != MPI_SUCCESS || found) return code;
  }
  return complete_in_host(host, arguments...);
}

}  // namespace

PLUMB_ENTRY(Wait, MPI_Request* request, MPI_Status* status) {
  return advance_then(request_list(1, request), CompletionMode::wait, PLUMB_HOST(Wait), request,
                      status);
}

PLUMB_ENTRY(Waitall, int count, MPI_Request* requests, MPI_Status* statuses) {
  return advance_then(request_list(count, requests), CompletionMode::wait, PLUMB_HOST(Waitall),
                      count, requests, statuses);
}

PLUMB_ENTRY(Waitany, int count, MPI_Request* requests, int* index, MPI_Status* status) {
  const auto test = [&](bool& found) {
    int flag = 0;
    const int code = complete_in_host(PLUMB_HOST(Testany), count, requests, index, &flag, status);
    found = flag != 0;
    return code;
  };
  return poll_then(request_list(count, requests), test, PLUMB_HOST(Waitany), count, requests, index,
                   status);
}

PLUMB_ENTRY(Waitsome, int count, MPI_Request* requests, int* completed, int* indices,
            MPI_Status* statuses) {
  const auto test = [&](bool& found) {
    const int code =
        complete_in_host(PLUMB_HOST(Testsome), count, requests, completed, indices, statuses);
    found = code == MPI_SUCCESS && *completed != 0;
    return code;
  };
  return poll_then(request_list(count, requests), test, PLUMB_HOST(Waitsome), count, requests,
                   completed, indices, statuses);
}

PLUMB_ENTRY(Test, MPI_Request* request, int* flag, MPI_Status* status) {
  return advance_then(request_list(1, request), CompletionMode::test, PLUMB_HOST(Test), request,
                      flag, status);
}

PLUMB_ENTRY(Testall, int count, MPI_Request* requests, int* flag, MPI_Status* statuses) {
  return advance_then(request_list(count, requests), CompletionMode::test, PLUMB_HOST(Testall),
                      count, requests, flag, statuses);
}

PLUMB_ENTRY(Testany, int count, MPI_Request* requests, int* index, int* flag, MPI_Status* status) {
  return advance_then(request_list(count, requests), CompletionMode::test, PLUMB_HOST(Testany),
                      count, requests, index, flag, status);
}

PLUMB_ENTRY(Testsome, int count, MPI_Request* requests, int* completed, int* indices,
            MPI_Status* statuses) {
  return advance_then(request_list(count, requests), CompletionMode::test, PLUMB_HOST(Testsome),
                      count, requests, completed, indices, statuses);
}

PLUMB_ENTRY(Request_get_status, MPI_Request request, int* flag, MPI_Status* status) {
  return advance_then(request_list(1, &request), CompletionMode::test,
                      PLUMB_HOST(Request_get_status), request, flag, status);
}

PLUMB_ENTRY(Request_free, MPI_Request* request) {
  if (adapter.requests.any_pending() && request != nullptr) adapter.requests.abandon(*request);
  return PLUMB_HOST(Request_free)(request);
}

// MPI 4.1 added these. An adapter that was built for MPICH 4.0 also runs under later versions.
#if MPI_VERSION >= 4

PLUMB_ENTRY(Request_get_status_all, int count, const MPI_Request* requests, int* flag,
            MPI_Status* statuses) {
  return advance_then(request_list(count, requests), CompletionMode::test,
                      PLUMB_HOST(Request_get_status_all), count, requests, flag, statuses);
}

PLUMB_ENTRY(Request_get_status_any, int count, const MPI_Request* requests, int* index, int* flag,
            MPI_Status* status) {
  return advance_then(request_list(count, requests), CompletionMode::test,
                      PLUMB_HOST(Request_get_status_any), count, requests, index, flag, status);
}

PLUMB_ENTRY(Request_get_status_some, int count, const MPI_Request* requests, int* completed,
            int* indices, MPI_Status* statuses) {
  return advance_then(request_list(count, requests), CompletionMode::test,
                      PLUMB_HOST(Request_get_status_some), count, requests, completed, indices,
                      statuses);
}

#endif

}  // namespace plumb::mpi
