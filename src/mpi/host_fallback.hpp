#pragma once

#include <atomic>

#include "base/settings.hpp"
#include "mpi/host.hpp"
#include "mpi/presence.hpp"
#include "team/team.hpp"

namespace plumb::mpi {

enum class Server : std::uint8_t { plumb, host };

// What one rank brings to the creation of a window.
struct Stance {
  core::Serve serve = core::Serve::automatic;
  Status obstacle;  // Why plumb cannot serve it on this rank.
};

Stance stance_on(const core::InfoEntries& info);

// Decides whether the host gets a window that plumb has not made, and says why once in a job. A
// rank with an obstacle refuses plumb's creation, so the ranks confer only after a failure, and a
// served window pays nothing for it. Thread-safe.
class HostFallback {
 public:
  // Collective, once `failure` has ended plumb's attempt on every rank. `team` is null if the
  // communicator has none. Gives the host on all ranks, or a failure on all.
  Result<Server> after_failure(MPI_Comm comm, core::Team* team, Stance stance,
                               const Status& failure);

  // Not collective, since the absent rank is in the host's call already.
  Result<Server> without_rank(const Presence::Absence& absence, core::Serve serve);

 private:
  void explain(bool speaks, const Status& reason);

  std::atomic<bool> explained_{};
};

}  // namespace plumb::mpi
