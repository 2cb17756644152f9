#pragma once

#include <map>
#include <memory>

#include "mpi/host.hpp"
#include "mpi/keyval.hpp"
#include "mpi/synchronized.hpp"
#include "team/team.hpp"
#include "window/runtime.hpp"

namespace plumb::mpi {

// A team for each communicator that has had a window, until the program frees the communicator.
// Thread-safe. The host calls evict() under its own locks, so `teams_` is never locked across a
// call of the host.
class TeamTable {
 public:
  // Null if the communicator has none yet.
  std::shared_ptr<core::Team> find(MPI_Comm comm);
  // Collective over an intra-communicator. A refusal on one rank fails it on all.
  Result<std::shared_ptr<core::Team>> join(MPI_Comm comm, core::Runtime& runtime,
                                           const Status& refusal);

  // Once the host has ended, and its handles mean nothing.
  void clear();

 private:
  static int evict(MPI_Comm comm, int keyval, void* table, void* state);

  Synchronized<std::map<MPI_Comm, std::shared_ptr<core::Team>>> teams_;
  Keyval keyval_;
};

}  // namespace plumb::mpi
