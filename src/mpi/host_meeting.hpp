#pragma once

#include <string>

#include "engine/wait_watch.hpp"
#include "mpi/host.hpp"

namespace plumb::mpi {

// A collective call of the host's that plumb waits in before it has a team of those ranks. Under
// the hang report, a rank that has to wait says so in the launcher's store, where the others look
// it up.
class HostMeeting {
 public:
  // With MPI_COMM_NULL nothing is known of the ranks.
  explicit HostMeeting(MPI_Comm comm);

  void note_waiting(core::Clock::duration waited);
  core::OverdueWait overdue(core::Clock::duration waited) const;

 private:
  int rank_ = 0;
  int size_ = 0;
  std::string name_;  // Empty if the store is not used.
  bool has_arrived_ = false;
};

}  // namespace plumb::mpi
