#include "mpi/host_meeting.hpp"

#include "engine/wait_goal.hpp"
#include "mpi/adapter.hpp"

namespace plumb::mpi {

HostMeeting::HostMeeting(MPI_Comm comm) {
  const core::WaitWatch* watch = core::wait_watch.load(std::memory_order_acquire);
  if (watch == nullptr || !watch->limit || comm == MPI_COMM_NULL) return;
  PLUMB_HOST(Comm_rank)(comm, &rank_);
  PLUMB_HOST(Comm_size)(comm, &size_);
  if (size_ > 2) name_ = adapter.presence.name_meeting(comm);
}

// Most meetings are over before that, and cost the launcher nothing.
void HostMeeting::note_waiting(core::Clock::duration waited) {
  constexpr std::chrono::milliseconds kUnannouncedWait{50};
  if (name_.empty() || waited < kUnannouncedWait || std::exchange(has_arrived_, true)) return;
  adapter.presence.arrive_at(name_, rank_);
}

core::OverdueWait HostMeeting::overdue(core::Clock::duration waited) const {
  std::vector<int> late;
  if (size_ == 2) late.push_back(1 - rank_);
  if (has_arrived_) late = adapter.presence.late_for(name_, size_);
  return {waited, 0,
          (late.empty() ? "some of the other ranks" : core::ranks_text(late)) + " to arrive"};
}

}  // namespace plumb::mpi
