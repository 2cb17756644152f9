#include "window/sync/passive_sync.hpp"

namespace plumb::core {
namespace {

LockState held_as(bool exclusive) { return exclusive ? LockState::exclusive : LockState::shared; }

// Keeps a lock's state at `acquiring` while it lives, unless an outcome is set meanwhile. So even a
// lack of memory leaves no state that another call would wait on for ever.
class Acquiring {
 public:
  explicit Acquiring(PeerWords& words) : state_(words.lock_state), before_(state_.load()) {
    state_.store(LockState::acquiring, std::memory_order_release);
  }
  Acquiring(const Acquiring&) = delete;
  Acquiring& operator=(const Acquiring&) = delete;
  ~Acquiring() {
    if (state_.load() == LockState::acquiring) state_.store(before_);
  }

 private:
  std::atomic<LockState>& state_;
  LockState before_;
};

}  // namespace

PassiveSync::~PassiveSync() {
  const EngineLock lock = team_.engine().lock();
  std::erase(deferring_, this);
}

Status PassiveSync::check_lock(int rank) const {
  if (epochs_.access() == Epoch::lock_all) {
    return fail(Code::sync, "lock while a lock_all epoch is open; call unlock_all first");
  }
  if (state_of(rank) != LockState::none) {
    return fail(Code::sync, "rank {} is locked by this process already; unlock it first", rank);
  }
  if (epochs_.access() <= Epoch::after_fence) return {};
  return epochs_.check_none("lock", epochs_.is_started() ? Violation::lock_in_start_epoch
                                                         : Violation::overlapping_epochs);
}

Status PassiveSync::lock(LockKind kind, int rank, Assertions assertions, bool may_defer) {
  PLUMB_TRY(targets_.check(rank));
  if (assertions.no_check && epochs_.access() != Epoch::lock_all &&
      state_of(rank) != LockState::none && epochs_.tolerates(Violation::repeated_lock)) {
    return {};
  }
  PLUMB_TRY(check_lock(rank));
  return begin_lock(kind, rank, assertions, may_defer);
}

Status PassiveSync::begin_lock(LockKind kind, int rank, Assertions assertions, bool may_defer) {
  const bool exclusive = kind == LockKind::exclusive;
  if (assertions.no_check) {
    begin_epoch(rank, LockState::unchecked);
  } else {
    PLUMB_TRY(take_earlier_lock());
    if (!may_defer || !try_defer(rank, exclusive)) {
      const Acquiring acquiring(targets_.words(rank));
      PLUMB_TRY(client_.acquire(rank, exclusive));
      begin_epoch(rank, held_as(exclusive));
    }
  }
  note_locked(rank);
  return {};
}

void PassiveSync::note_locked(int rank) {
  if (epochs_.access() == Epoch::after_fence) epochs_.set_access(Epoch::none);
  if (rank == team_.rank()) local_.see_served_updates();
}

Result<bool> PassiveSync::lock_if_free(LockKind kind, int rank, Assertions assertions) {
  PLUMB_TRY(targets_.check(rank));
  PLUMB_TRY(check_lock(rank));
  if (assertions.no_check) {
    PLUMB_TRY(begin_lock(kind, rank, assertions, false));
    return true;
  }
  PLUMB_TRY(take_earlier_lock());
  const bool exclusive = kind == LockKind::exclusive;
  const Acquiring acquiring(targets_.words(rank));
  PLUMB_LET(acquired, client_.try_acquire(rank, exclusive));
  if (!acquired) return false;
  begin_epoch(rank, held_as(exclusive));
  note_locked(rank);
  return true;
}

// The epoch ends after a failure too, since a lock that stayed held would block the others.
Status PassiveSync::unlock(int rank) {
  PLUMB_TRY(targets_.check(rank));
  Target& target = targets_[rank];
  if (epochs_.access() == Epoch::lock_all && epochs_.tolerates(Violation::unlock_of_other_kind)) {
    PLUMB_TRY(split_lock_all(rank));
  }
  if (epochs_.access() == Epoch::lock_all || state_of(rank) == LockState::none ||
      !target.open.load(std::memory_order_relaxed)) {
    return fail(Code::sync, "unlock of rank {}, which this process has not locked by lock", rank);
  }
  target.open.store(target.started, std::memory_order_relaxed);
  if (rank == team_.rank()) local_.publish_own_accesses();

  Status status;
  if (state_of(rank) <= LockState::acquiring) {
    EngineLock lock = team_.engine().lock();
    status = take_deferred(true, lock);
  }
  if (const LockState state = state_of(rank);
      target.control == nullptr && state == held_as(state == LockState::exclusive)) {
    const LockClient::Release release{rank, state == LockState::exclusive};
    status.keep_first(client_.release_by_message({&release, 1}));
  }
  complete_stores();
  if (!completion_.is_idle()) {
    EngineLock lock = team_.engine().lock();
    status.keep_first(completion_.finish(routes_.find(rank), Depth::remote, lock));
  }
  let_go(rank);
  end_epoch();
  return status;
}

Status PassiveSync::lock_all(Assertions assertions) {
  if (!epochs_.is_passive()) split_ranks_.reset();
  if (epochs_.access() == Epoch::lock_all || split_ranks_) {
    return fail(Code::sync, "lock_all while a lock_all epoch is open; call unlock_all first");
  }
  if (epochs_.is_passive() || epochs_.access() > Epoch::after_fence) {
    PLUMB_TRY(epochs_.check_none("lock_all", Violation::overlapping_epochs));
    return lock_each(assertions);
  }
  if (!assertions.no_check) {
    PLUMB_TRY(take_earlier_lock());
    for (const auto& member : block_.members()) set_state(member.rank, LockState::acquiring);
    const Status status = client_.acquire_block();
    const LockState outcome = status.ok() ? LockState::shared : LockState::none;
    for (const auto& member : block_.members()) set_state(member.rank, outcome);
    PLUMB_TRY(status);
  }
  local_.see_served_updates();
  locks_lazily_ = !assertions.no_check;
  epochs_.set_access(Epoch::lock_all);
  epochs_.add_lock();
  return {};
}

Status PassiveSync::unlock_all() {
  if (epochs_.access() != Epoch::lock_all) return unlock_each();
  local_.publish_own_accesses();
  Status status = lazy_locks_.empty() ? Status() : client_.release_by_message(lazy_locks_);
  complete_stores();
  if (!completion_.is_idle()) {
    EngineLock lock = team_.engine().lock();
    status.keep_first(completion_.finish_all(Depth::remote, lock));
  }
  if (std::exchange(locks_lazily_, false)) {
    for (const auto& release : lazy_locks_) let_go(release.rank);
    for (const auto& member : block_.members()) let_go(member.rank);
    lazy_locks_.clear();
  }
  end_epoch();
  epochs_.end_access(Epoch::none);
  return status;
}

// A lock_all beside other epochs. Ranks that are locked already stay as they are.
Status PassiveSync::lock_each(Assertions assertions) {
  split_ranks_.emplace();
  for (int rank = 0; rank < targets_.size(); ++rank) {
    if (state_of(rank) != LockState::none) continue;
    if (Status locked = begin_lock(LockKind::shared, rank, assertions, false); !locked.ok()) {
      (void)unlock_each();
      return locked;
    }
    split_ranks_->push_back(rank);
  }
  return {};
}

// An unlock_all of single locks: those of lock_each, or else all.
Status PassiveSync::unlock_each() {
  std::optional<std::vector<int>> ranks = std::exchange(split_ranks_, std::nullopt);
  if (!epochs_.is_passive() || (!ranks && !epochs_.tolerates(Violation::unlock_of_other_kind))) {
    return fail(Code::sync, "unlock_all without lock_all");
  }
  if (!ranks) {
    ranks.emplace();
    targets_.for_each([&](int rank, const Target& /*target*/) { ranks->push_back(rank); });
  }
  Status status;
  for (const int rank : *ranks) {
    if (state_of(rank) != LockState::none) status.keep_first(unlock(rank));
  }
  // It also completes the operations on ranks that stay locked.
  complete_stores();
  EngineLock lock = team_.engine().lock();
  status.keep_first(take_deferred(false, lock));
  status.keep_first(completion_.finish_all(Depth::remote, lock));
  return status;
}

// Turns the lock_all epoch into a lock of each rank, so that `leaving` can be unlocked.
Status PassiveSync::split_lock_all(int leaving) {
  for (int rank = 0; locks_lazily_ && rank < targets_.size(); ++rank) {
    EngineLock lock = team_.engine().lock();
    if (rank != leaving) PLUMB_TRY(take_lazy(rank, lock));
  }
  for (int rank = 0; rank < targets_.size(); ++rank) {
    begin_epoch(rank, state_of(rank) == LockState::none ? LockState::unchecked : state_of(rank));
  }
  locks_lazily_ = false;
  lazy_locks_.clear();
  end_epoch();
  epochs_.end_access(Epoch::none);
  return {};
}

Result<bool> PassiveSync::admit_slowly(int rank, const Access& access, EngineLock& lock) {
  if (locks_lazily_) {
    PLUMB_TRY(take_lazy(rank, lock));
    return false;
  }
  if (state_of(rank) == LockState::deferred && deferred_ && deferred_->try_keep(access)) {
    Counters::mine().count(counted_as(access.verb), team_.peer(rank).message_carrier());
    return true;
  }
  PLUMB_TRY(take_deferred(false, lock));
  return false;
}

// That thread meets any failure too, and it uses the window until then.
Status PassiveSync::await_other_thread(int rank, EngineLock& lock) {
  const auto is_settled = [&] { return state_of(rank) != LockState::acquiring; };
  if (is_settled()) return {};
  KnownGoal goal([rank] { return fmt::format("another thread to get the lock of rank {}", rank); });
  team_.wait_for(rank, &goal).despite_failures(lock, is_settled);
  return team_.failures().check(lock);
}

Status PassiveSync::take_lazy(int rank, EngineLock& lock) {
  PLUMB_TRY(await_other_thread(rank, lock));
  if (state_of(rank) == LockState::shared) return {};
  const Acquiring acquiring(targets_.words(rank));
  lock.unlock();
  Status status = client_.acquire(rank, false);
  lock.lock();
  if (status.ok()) lazy_locks_.push_back({rank, false});
  set_state(rank, status.ok() ? LockState::shared : LockState::none);
  team_.progress().notify(lock);
  return status;
}

bool PassiveSync::try_defer(int rank, bool exclusive) {
  if (targets_[rank].control != nullptr) return false;
  EngineLock lock = team_.engine().lock();
  // Only now can a refused connection leave everything as it was.
  if (!routes_.connect(rank, lock).ok()) return false;
  if (epochs_.is_passive() || !team_.peer(rank).gone.ok()) return false;
  deferring_.push_back(this);
  deferred_.emplace(rank, exclusive);
  completion_.pin();
  has_deferred = true;
  begin_epoch(rank, LockState::deferred);
  return true;
}

// With `unlock`, the epoch is ending, and the lock may be released again already on return. After a
// failure the epoch goes on without a lock, on a route that fails.
Status PassiveSync::take_deferred(bool unlock, EngineLock& lock) {
  if (!deferred_) return {};
  const int rank = deferred_->rank();
  PLUMB_TRY(await_other_thread(rank, lock));
  if (state_of(rank) != LockState::deferred || !deferred_) return {};
  const Acquiring acquiring(targets_.words(rank));
  std::erase(deferring_, this);

  unlock = unlock && deferred_->has_operation();
  const LockState outcome = unlock ? LockState::unchecked : held_as(deferred_->is_exclusive());
  Status status = deferred_->take(client_, routes_, unlock, lock);
  if (deferred_->has_operation() || !status.ok()) {
    Route& route = routes_.to(rank);
    completion_.started(route);  // For a refusal of the operation.
    if (!status.ok()) route.abandon(status, lock);
  }
  deferred_.reset();
  completion_.unpin();
  set_state(rank, status.ok() ? outcome : LockState::unchecked);
  team_.progress().notify(lock);
  return status;
}

// Programs avoid deadlock by the order of their locks, so a thread's locks are taken in that order,
// across windows too.
Status PassiveSync::take_earlier_lock() {
  if (!std::exchange(has_deferred, false)) return {};
  EngineLock lock = team_.engine().lock();
  for (PassiveSync* other : deferring_) {
    if (other->deferred_ && other->deferred_->is_of_this_thread()) {
      return other->take_deferred(false, lock);
    }
  }
  return {};
}

}  // namespace plumb::core
