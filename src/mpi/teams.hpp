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
  // Collective at the first call for an intra-communicator.
  Result<std::shared_ptr<core::Team>> find_or_join(MPI_Comm comm, core::Runtime& runtime);

  // Once the host has ended, and its handles mean nothing.
  void clear();

 private:
  static int evict(MPI_Comm comm, int keyval, void* table, void* state);

  Synchronized<std::map<MPI_Comm, std::shared_ptr<core::Team>>> teams_;
  Keyval keyval_;
};

}  // namespace plumb::mpi
