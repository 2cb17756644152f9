#pragma once

#include "team/team.hpp"

namespace plumb::core {

// For the calls with which a program polls a window: flushes, syncs and tests. A loop of them never
// waits, so peers, the host MPI and ranks without a processor get their turn in every Nth. While
// requests keep coming, peers get it in every one. And the loop must end if the rank that it hopes
// for has failed. Thread-safe.
class Poller {
 public:
  explicit Poller(const Team& team) : team_(team) {}

  // For a hot path. False if this call must go through poll().
  [[gnu::always_inline]] static bool may_skip() { return --calls_until_turn > 0; }

  // Fails if a member of the team has.
  Status poll() { return may_skip() && !team_.engine().has_failures() ? Status() : take_turn(); }

 private:
  // What a thread's turns have found.
  struct Turns {
    std::uint32_t requests_seen;
    int eager_calls;  // So many more calls serve peers, unless another request comes.
    int calls_until_host;
  };

  Status take_turn();

  [[gnu::tls_model("initial-exec")]] static inline constinit thread_local int calls_until_turn = 0;
  [[gnu::tls_model("initial-exec")]] static inline constinit thread_local Turns turns{};

  const Team& team_;
  ProbeTimer probe_timer_;  // Under the engine's lock.
};

}  // namespace plumb::core
