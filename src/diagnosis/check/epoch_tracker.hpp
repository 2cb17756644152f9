#pragma once

#include <map>
#include <optional>
#include <span>
#include <vector>

#include "diagnosis/check/process_checker.hpp"
#include "window/access/observer.hpp"

namespace plumb::core::race {

// Follows one rank's epochs on one window: its locks, posts and starts, and what it has promised
// with them. It enters them in the journal, and passes on the order that they give. Used under the
// ProcessChecker's lock.
class EpochTracker {
 public:
  EpochTracker(const Team& team, Journal& journal, Time start)
      : context_(team.context()),
        rank_(team.rank()),
        size_(team.size()),
        journal_(journal),
        synchronized_at_(start) {}

  // A record of this rank's, under the lock that it now holds on the target.
  AccessRecord record(Deed deed, int target, PlaceId place, Moment begin) const;
  // The posts and the promise of the open exposure epoch.
  std::span<const AccessRecord> exposure() const { return exposure_; }
  // The fence that has promised that no operation follows, while that holds.
  std::optional<PlaceId> no_succeed_at() const { return no_succeed_at_; }
  bool has_locked_all() const { return locks_.contains(kAny); }
  // The one target whose epoch an unlock ends, or none if it ends all. `target` is kAny for
  // unlock_all. Each kind of unlock may end the other kind's epoch.
  std::optional<int> unlocked_by(int target) const;

  void before_fence(Assertions assertions, PlaceId place);
  // No operation of the new epoch is earlier than `met`.
  void after_fence(Assertions assertions, PlaceId place, Moment met);
  void close_exposure(ProcessChecker& process);

  void before_post(ProcessChecker& process, const Synchronization& call, PlaceId place);
  void after_start(ProcessChecker& process, const Synchronization& call, PlaceId place);
  void before_complete(ProcessChecker& process);
  void after_wait(ProcessChecker& process);

  void after_lock(ProcessChecker& process, int target, Hold hold, bool no_check, PlaceId place);
  // lock_all, and a deferred lock, may take a lock only when it is first needed.
  void take_late_lock(ProcessChecker& process, int target) const;
  // `target` is what unlocked_by() has returned.
  void before_unlock(ProcessChecker& process, std::optional<int> target);
  void after_sync(ProcessChecker& process) { synchronized_at_ = process.tick(); }

 private:
  Channel channel(Medium medium, std::int64_t to, std::int64_t from = kAny) const {
    return {medium, context_, to, from};
  }
  const AccessRecord* lock_on(int target) const;
  void take_lock(ProcessChecker& process, int target, Hold hold) const;
  void promise_no_put(PlaceId place, Moment from);

  std::uint64_t context_;
  int rank_;
  int size_;
  Journal& journal_;

  Time synchronized_at_;  // NOSTORE denies the stores since then.
  std::optional<PlaceId> no_succeed_at_;
  std::map<int, AccessRecord> locks_;  // By target; kAny for lock_all.
  std::vector<AccessRecord> exposure_;
  std::vector<int> started_;
  std::map<int, std::int64_t> posts_;   // How many to each rank,
  std::map<int, std::int64_t> starts_;  // and from it.
};

}  // namespace plumb::core::race
