#pragma once

#include "base/futex.hpp"
#include "engine/progress.hpp"

namespace plumb::core {

// Finds out that a team cannot go on, and whose fault that is. A view: what is known lies in the
// engine, and every call needs its lock.
//
// A rank that has ended is no failure in itself, since it may have done its part. It becomes one
// when it dies or a call needs it. Whoever finds that tells the team by a NoticeTree, and each rank
// passes the notice on along its connections before its call returns the error:
//
//   killed      finds it        is told         waits for the middle rank
//     X ....... A --notice--> B --notice, then B's own end--> C
//
// A rank waits for the answers to its notices, and if it has no connection to some member, for the
// finder's word that the whole team knows. On its node it posts the failure in shared memory
// instead. So C hears of X before it sees B end, and every rank names the one that failed first.
class FailureDetector {
 public:
  static constexpr int kAnyRank = -1;

  FailureDetector(Progress& progress, const Roster& team) : progress_(progress), team_(team) {}

  // How long a call goes without a look at the ranks that it needs.
  static Clock::duration interval();

  // Fails if some member is known to have failed.
  Status check(const EngineLock& lock) {
    return progress_.engine().has_failures() ? report_first_failure(lock) : Status();
  }
  // Also fails if the rank, or with kAnyRank any member, has ended.
  Status require(int rank, const EngineLock& lock);
  // For a caller that has seen the rank's end by its own means. Always fails.
  Status blame(int rank, const Status& why, const EngineLock& lock);

  // Looks whether the rank has ended; with kAnyRank, any member on this node or in touch.
  void probe(int rank, const EngineLock& lock);
  // The same for the members whose end shows without traffic.
  void probe_neighbours(const EngineLock& lock);

 private:
  Peer& peer(int rank) const { return progress_.engine().peer(team_.process(rank)); }
  // The members whose end shows without traffic.
  std::vector<Peer*> watched_neighbours() const;
  bool has_strangers(std::span<Peer* const> in_touch) const;
  Status report_first_failure(const EngineLock& lock);
  void send_notices(const Peer& failed, const EngineLock& lock);

  Progress& progress_;
  const Roster& team_;
};

// For a call that tests: a loop of them is a wait, and must also end if a rank does. Under the
// engine's lock.
class ProbeTimer {
 public:
  // As FailureDetector::require. What a probe finds counts at the next call, after a last look.
  Status require(FailureDetector detector, int rank, const EngineLock& lock);

 private:
  Clock::time_point last_probe_;
};

}  // namespace plumb::core
