#pragma once

#include "team/backoff.hpp"
#include "window/runtime.hpp"

// plumb and the host advance each other, so that a wait in one never stalls the other's peers.

namespace plumb::mpi {

// Lets the host progress, without waiting.
void drive_host();

// Has the host call `runtime.serve()` while it waits, if it has a hook for that. Otherwise the
// runtime's agent does that work. Callers serialise these two.
void install_progress_hook(core::Runtime& runtime);
void remove_progress_hook();

// For loops that poll the host, whose traffic could not wake a sleeper.
void pause_awake(core::Backoff& backoff);

}  // namespace plumb::mpi
