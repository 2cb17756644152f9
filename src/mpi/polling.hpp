#pragma once

#include <sched.h>

#include "engine/backoff.hpp"
#include "mpi/host.hpp"

namespace plumb::mpi {

// Backs off in a loop that polls the host, whose traffic could not wake a sleeper.
inline void pause_or_yield(core::Backoff& backoff) {
  if (backoff.wants_sleep()) {
    sched_yield();
  } else {
    backoff.pause();
  }
}

// Waits for a request of the host, and calls `meanwhile` after each poll. MPICH's blocking calls
// never yield, which costs time slices if ranks share a core.
template <class Meanwhile>
Status poll_until_complete(MPI_Request request, Meanwhile meanwhile,
                           MPI_Comm /*comm*/ = MPI_COMM_NULL) {
  for (core::Backoff backoff;; pause_or_yield(backoff)) {
    int done = 0;
    PLUMB_TRY(PLUMB_HOST(Test).checked(&request, &done, MPI_STATUS_IGNORE));
    if (done != 0) return {};
    meanwhile();
  }
}

}  // namespace plumb::mpi
