// MPI's wait and test calls. They cost one load, unless a one-sided request is pending.

#include <span>

#include "mpi/host.hpp"
#include "mpi/progress.hpp"
#include "mpi/requests.hpp"

namespace plumb::mpi {
namespace {

// Bad arguments are left for the host to report.
std::span<const MPI_Request> request_list(int count, const MPI_Request* requests) {
  if (count <= 0 || requests == nullptr) return {};
  return {requests, static_cast<std::size_t>(count)};
}

int first_error(int first, int second) { return first != MPI_SUCCESS ? first : second; }

// For a call that tests, or that waits for all of its requests.
template <class Host, class... Arguments>
int advance_then(std::span<const MPI_Request> requests, Patience patience, Host host,
                 Arguments... arguments) {
  if (!any_request_pending()) [[likely]] {
    return host(arguments...);
  }
  const Advance advance = advance_requests(requests, patience, Host::name());
  return first_error(advance.code, host(arguments...));
}

// For a call that waits for any of its requests. The host cannot wait while one of plumb's may be
// the first to end, so until then `test(bool& found)` polls.
template <class Test, class Host, class... Arguments>
int poll_then(std::span<const MPI_Request> requests, Test test, Host host, Arguments... arguments) {
  for (core::Backoff backoff; any_request_pending(); pause_awake(backoff)) {
    const Advance advance = advance_requests(requests, Patience::test, Host::name());
    if (advance.code != MPI_SUCCESS) return first_error(advance.code, host(arguments...));
    if (!advance.still_pending) break;
    bool found = false;
    const int code = test(found);
    if (code != MPI_SUCCESS || found) return code;
  }
  return host(arguments...);
}

}  // namespace

PLUMB_ENTRY(Wait, MPI_Request* request, MPI_Status* status) {
  return advance_then(request_list(1, request), Patience::wait, PLUMB_HOST(Wait), request, status);
}

PLUMB_ENTRY(Waitall, int count, MPI_Request* requests, MPI_Status* statuses) {
  return advance_then(request_list(count, requests), Patience::wait, PLUMB_HOST(Waitall), count,
                      requests, statuses);
}

PLUMB_ENTRY(Waitany, int count, MPI_Request* requests, int* index, MPI_Status* status) {
  const auto test = [&](bool& found) {
    int flag = 0;
    const int code = PLUMB_HOST(Testany)(count, requests, index, &flag, status);
    found = flag != 0;
    return code;
  };
  return poll_then(request_list(count, requests), test, PLUMB_HOST(Waitany), count, requests, index,
                   status);
}

PLUMB_ENTRY(Waitsome, int count, MPI_Request* requests, int* completed, int* indices,
            MPI_Status* statuses) {
  const auto test = [&](bool& found) {
    const int code = PLUMB_HOST(Testsome)(count, requests, completed, indices, statuses);
    found = code == MPI_SUCCESS && *completed != 0;
    return code;
  };
  return poll_then(request_list(count, requests), test, PLUMB_HOST(Waitsome), count, requests,
                   completed, indices, statuses);
}

PLUMB_ENTRY(Test, MPI_Request* request, int* flag, MPI_Status* status) {
  return advance_then(request_list(1, request), Patience::test, PLUMB_HOST(Test), request, flag,
                      status);
}

PLUMB_ENTRY(Testall, int count, MPI_Request* requests, int* flag, MPI_Status* statuses) {
  return advance_then(request_list(count, requests), Patience::test, PLUMB_HOST(Testall), count,
                      requests, flag, statuses);
}

PLUMB_ENTRY(Testany, int count, MPI_Request* requests, int* index, int* flag, MPI_Status* status) {
  return advance_then(request_list(count, requests), Patience::test, PLUMB_HOST(Testany), count,
                      requests, index, flag, status);
}

PLUMB_ENTRY(Testsome, int count, MPI_Request* requests, int* completed, int* indices,
            MPI_Status* statuses) {
  return advance_then(request_list(count, requests), Patience::test, PLUMB_HOST(Testsome), count,
                      requests, completed, indices, statuses);
}

PLUMB_ENTRY(Request_get_status, MPI_Request request, int* flag, MPI_Status* status) {
  return advance_then(request_list(1, &request), Patience::test, PLUMB_HOST(Request_get_status),
                      request, flag, status);
}

// MPI 4.1 added these. An adapter that was built for MPICH 4.0 also runs under later versions.
#if MPI_VERSION >= 4

PLUMB_ENTRY(Request_get_status_all, int count, const MPI_Request* requests, int* flag,
            MPI_Status* statuses) {
  return advance_then(request_list(count, requests), Patience::test,
                      PLUMB_HOST(Request_get_status_all), count, requests, flag, statuses);
}

PLUMB_ENTRY(Request_get_status_any, int count, const MPI_Request* requests, int* index, int* flag,
            MPI_Status* status) {
  return advance_then(request_list(count, requests), Patience::test,
                      PLUMB_HOST(Request_get_status_any), count, requests, index, flag, status);
}

PLUMB_ENTRY(Request_get_status_some, int count, const MPI_Request* requests, int* completed,
            int* indices, MPI_Status* statuses) {
  return advance_then(request_list(count, requests), Patience::test,
                      PLUMB_HOST(Request_get_status_some), count, requests, completed, indices,
                      statuses);
}

#endif

}  // namespace plumb::mpi
