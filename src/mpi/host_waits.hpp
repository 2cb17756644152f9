#pragma once

#include <atomic>
#include <map>

#include "mpi/host.hpp"
#include "mpi/keyval.hpp"
#include "mpi/synchronized.hpp"
#include "window/runtime.hpp"

namespace plumb::mpi {

// A host without a progress hook spins in its blocking calls, and leaves plumb's agent to fight it
// for the processor. This says when the adapter waits in the host's place and serves peers
// meanwhile; serving_calls.hpp has the ways to. Thread-safe. The host calls forget() under its own
// locks, so `verdicts_` is never locked across a call of the host.
class HostWaits {
 public:
  // Null once the host is ending. Release here, acquire below: any thread may wait.
  void serve_for(core::Runtime* runtime) { runtime_.store(runtime, std::memory_order_release); }
  // Null unless the host has no hook.
  core::Runtime* runtime() const { return runtime_.load(std::memory_order_acquire); }

  // A blocking collective never matches a nonblocking one. So all the ranks of a communicator
  // change over at the same call, or none does, and they never change back. Collective over `team`,
  // which is that of `comm`, when a window on it needs messages.
  Status agree_on_collectives(MPI_Comm comm, core::Team& team);
  // Relaxed: the program orders that window's making before its next collective call on `comm`.
  bool has_agreed(MPI_Comm comm) {
    return ever_agreed_.load(std::memory_order_relaxed) && verdict_on(comm).value_or(false);
  }

  // Once the host has ended, and its handles mean nothing.
  void clear();

 private:
  std::optional<bool> verdict_on(MPI_Comm comm);
  Status record(MPI_Comm comm);
  static int forget(MPI_Comm comm, int keyval, void* waits, void* state);

  std::atomic<core::Runtime*> runtime_{};
  std::atomic<bool> ever_agreed_{};
  Synchronized<std::map<MPI_Comm, bool>> verdicts_;
  Keyval keyval_;
};

}  // namespace plumb::mpi
