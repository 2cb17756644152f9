#pragma once

#include <atomic>
#include <optional>
#include <vector>

#include "window/access/arguments.hpp"
#include "window/shared/memory_fence.hpp"
#include "window/sync/deferred_lock.hpp"
#include "window/sync/epochs.hpp"
#include "window/sync/lock_client.hpp"

namespace plumb::core {

// The epochs of lock and lock_all. Every change of a LockState is made here:
//
//                 lock with no_check
//          +-------------------------------------------------------> unchecked --+
//          |      lock; lock_all if the rank is mapped,                          |
//          |      and otherwise its first operation            granted           |
//   none --+-----------------------------------> acquiring ----------> shared, --+--> none
//          |                                       ^   |              exclusive    unlock
//          |      lock, if locks are deferred      |   +--> none, on a failure
//          +-------------------------> deferred ---+
//                                         flush, unlock, a second operation, this thread's next
//                                         lock
//
// The program orders a lock before the operations of its epoch, so the state needs no lock while
// only that call changes it. A lock that is taken later may be wanted by several threads: one takes
// it, the others wait, and those changes are under the engine's lock.
class PassiveSync {
 public:
  // Those of a process's windows that have a deferred lock. Under the engine's lock.
  using Deferring = std::vector<PassiveSync*>;

  PassiveSync(const Team& team, const NodeBlock& block, TargetTable& targets, LocalTarget& local,
              Epochs& epochs, Routes& routes, Completion& completion, Deferring& deferring)
      : targets_(targets),
        epochs_(epochs),
        team_(team),
        block_(block),
        local_(local),
        routes_(routes),
        completion_(completion),
        deferring_(deferring),
        client_(team, block, targets, local, routes, completion) {}
  PassiveSync(const PassiveSync&) = delete;
  PassiveSync& operator=(const PassiveSync&) = delete;
  ~PassiveSync();

  // As Window's hot paths, for another rank of the window. No operation is under way at an unlock.
  bool try_lock(LockKind kind, Target& target);
  bool try_unlock(Target& target);

  Status lock(LockKind kind, int rank, Assertions assertions, bool may_defer);
  // Returns false, and opens no epoch, if the lock is not free.
  Result<bool> lock_if_free(LockKind kind, int rank, Assertions assertions);
  Status unlock(int rank);
  Status lock_all(Assertions assertions);
  Status unlock_all();

  // Before an operation on a rank that is not mapped: takes the lock, if the epoch began without
  // it. Returns true if it keeps the operation instead, to send it with the lock.
  Result<bool> admit(int rank, const Access& access, EngineLock& lock) {
    return needs_lock(rank) ? admit_slowly(rank, access, lock) : false;
  }
  bool needs_lock(int rank) const {
    const LockState state = state_of(rank);
    return state <= LockState::acquiring && (state != LockState::none || locks_lazily_);
  }
  // Before a flush of that rank, or of all: takes a deferred lock, which completes its operation.
  Status prepare_flush(std::optional<int> rank, EngineLock& lock) {
    return deferred_ && rank.value_or(deferred_->rank()) == deferred_->rank()
               ? take_deferred(false, lock)
               : Status();
  }

 private:
  // Acquire and release: a thread that sees a lock held also sees what its last holder did.
  LockState state_of(int rank) const {
    return targets_.words(rank).lock_state.load(std::memory_order_acquire);
  }
  void set_state(int rank, LockState state) {
    targets_.words(rank).lock_state.store(state, std::memory_order_release);
  }
  void begin_epoch(int rank, LockState state);
  void end_epoch();
  void let_go(int rank) { let_go(targets_.words(rank).lock_state, targets_[rank].control); }
  static void let_go(std::atomic<LockState>& state, Control* control);

  Status check_lock(int rank) const;
  Status begin_lock(LockKind kind, int rank, Assertions assertions, bool may_defer);
  void note_locked(int rank);
  Status lock_each(Assertions assertions);
  Status unlock_each();
  Status split_lock_all(int leaving);

  bool try_defer(int rank, bool exclusive);
  Result<bool> admit_slowly(int rank, const Access& access, EngineLock& lock);
  Status await_other_thread(int rank, EngineLock& lock);
  Status take_lazy(int rank, EngineLock& lock);
  Status take_deferred(bool unlock, EngineLock& lock);
  Status take_earlier_lock();

  // Set by a thread's lock that is deferred, and cleared by its next one.
  [[gnu::tls_model("initial-exec")]] static inline constinit thread_local bool has_deferred = false;

  TargetTable& targets_;
  Epochs& epochs_;
  const Team& team_;
  const NodeBlock& block_;
  LocalTarget& local_;
  Routes& routes_;
  Completion& completion_;
  Deferring& deferring_;
  LockClient client_;

  bool locks_lazily_ = false;  // In a lock_all epoch that takes locks.
  // Under leniency, a lock_all that overlaps another epoch is single locks: those of these ranks.
  std::optional<std::vector<int>> split_ranks_;
  // Under the engine's lock.
  std::vector<LockClient::Release> lazy_locks_;
  std::optional<DeferredLock> deferred_;  // Until it has been taken. A window has one at most.
};

[[gnu::always_inline]] inline void PassiveSync::begin_epoch(int rank, LockState state) {
  set_state(rank, state);
  targets_[rank].open.store(true, std::memory_order_relaxed);
  epochs_.add_lock();
}

[[gnu::always_inline]] inline void PassiveSync::end_epoch() {
  epochs_.remove_lock();
  if constexpr (!kLockedOperationsFence) complete_stores();
}

// A lock that was taken by message has been released by message before.
[[gnu::always_inline]] inline void PassiveSync::let_go(std::atomic<LockState>& state,
                                                       Control* control) {
  const LockState held = state.load(std::memory_order_acquire);
  if (control != nullptr && (held == LockState::shared || held == LockState::exclusive)) {
    control->lock.release(held == LockState::exclusive);
  }
  state.store(LockState::none, std::memory_order_release);
}

// These two keep their references in locals, since a compiler takes an atomic store for a change to
// any member.
[[gnu::always_inline]] inline bool PassiveSync::try_lock(LockKind kind, Target& target) {
  std::atomic<LockState>& state = target.words->lock_state;
  Epochs& epochs = epochs_;
  Control* const control = target.control;
  if (control == nullptr || epochs.access() > Epoch::after_fence || has_deferred ||
      state.load(std::memory_order_acquire) != LockState::none) {
    return false;
  }
  const bool exclusive = kind == LockKind::exclusive;
  // Ahead of the lock itself, so that waiters find this process wherever it is killed.
  state.store(LockState::acquiring, std::memory_order_release);
  std::atomic_signal_fence(std::memory_order_seq_cst);
  if (!control->lock.take_if_ungated(exclusive)) {
    state.store(LockState::none, std::memory_order_release);
    return false;
  }
  state.store(exclusive ? LockState::exclusive : LockState::shared, std::memory_order_release);
  epochs.set_access(Epoch::none);
  target.open.store(true, std::memory_order_relaxed);
  epochs.add_lock();
  return true;
}

[[gnu::always_inline]] inline bool PassiveSync::try_unlock(Target& target) {
  std::atomic<LockState>& state = target.words->lock_state;
  Control* const control = target.control;
  if (control == nullptr || epochs_.access() != Epoch::none ||
      !target.open.load(std::memory_order_relaxed)) {
    return false;
  }
  target.open.store(false, std::memory_order_relaxed);
  let_go(state, control);
  end_epoch();
  return true;
}

}  // namespace plumb::core
