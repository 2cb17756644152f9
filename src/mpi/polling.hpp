#pragma once

#include <sched.h>

#include "diagnosis/hang/hang_reporter.hpp"
#include "engine/backoff.hpp"
#include "mpi/host.hpp"
#include "mpi/host_meeting.hpp"

namespace plumb::mpi {

// Backs off in a loop that polls the host, whose traffic could not wake a sleeper. As the wait
// passes the limit of the hang report, `overdue(waited)` describes it.
template <class Overdue>
void pause_or_yield(core::Backoff& backoff, Overdue overdue) {
  const core::Clock::duration before = backoff.waited();
  if (backoff.wants_sleep()) sched_yield();
  backoff.pause();
  const core::WaitWatch* watch = core::wait_watch.load(std::memory_order_acquire);
  if (watch != nullptr && watch->limit && before < *watch->limit &&
      backoff.waited() >= *watch->limit) {
    watch->report(overdue(backoff.waited()));
  }
}

// For a loop that tests plumb's requests.
inline void pause_or_yield(core::Backoff& backoff) {
  pause_or_yield(backoff, core::overdue_request);
}

// Waits for a collective request of the host's, on `comm`, while a window is made, and calls
// `meanwhile` after each poll. MPICH's blocking calls never yield, which costs time slices if ranks
// share a core.
template <class Meanwhile>
Status poll_until_complete(MPI_Request request, Meanwhile meanwhile,
                           MPI_Comm comm = MPI_COMM_NULL) {
  HostMeeting meeting(comm);
  const auto overdue = [&](core::Clock::duration waited) { return meeting.overdue(waited); };
  for (core::Backoff backoff;; pause_or_yield(backoff, overdue)) {
    int done = 0;
    PLUMB_TRY(PLUMB_HOST(Test).checked(&request, &done, MPI_STATUS_IGNORE));
    if (done != 0) return {};
    meeting.note_waiting(backoff.waited());
    meanwhile();
  }
}

}  // namespace plumb::mpi
