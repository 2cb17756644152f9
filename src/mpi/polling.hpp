#pragma once

#include <sched.h>

#include "team/backoff.hpp"

namespace plumb::mpi {

// Backs off in a loop that polls the host, whose traffic could not wake a sleeper.
inline void pause_or_yield(core::Backoff& backoff) {
  if (backoff.wants_sleep()) {
    sched_yield();
  } else {
    backoff.pause();
  }
}

}  // namespace plumb::mpi
