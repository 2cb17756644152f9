#include "window/window_state.hpp"

namespace plumb::core {

Result<LockWord::Verdict> Window::attempt_lock(int rank, const LockWord::Attempt& attempt) {
  if (Control* control = targets_[rank].control) return control->lock.try_acquire(attempt);
  Lock lock = state_->engine.lock();
  const auto answer = state_->session(rank).ask(
      {.kind = MessageKind::lock,
       .flags = static_cast<std::uint8_t>((attempt.exclusive ? kExclusive : 0) |
                                          (attempt.has_waited ? kHasWaited : 0)),
       .context = context_,
       .argument = static_cast<std::uint64_t>(attempt.hold_back.count())});
  PLUMB_TRY(state_->wait_for(rank).until(lock, [&] { return answer->arrived; }));
  return static_cast<LockWord::Verdict>(answer->argument);
}

Status Window::acquire(int rank, bool exclusive) {
  PLUMB_LET(verdict, attempt_lock(rank, {.exclusive = exclusive}));
  return verdict == LockWord::Verdict::granted ? Status() : retry_lock(rank, exclusive, verdict);
}

Status Window::retry_lock(int rank, bool exclusive, LockWord::Verdict verdict) {
  LockWaiter waiter(exclusive);
  Wait wait = state_->wait_for(FailureDetector::kAnyRank);  // Nobody knows who holds it.
  while (verdict != LockWord::Verdict::granted) {
    PLUMB_TRY(wait.pause_before_retry());
    PLUMB_LET(next, attempt_lock(rank, waiter.next_attempt(verdict, Clock::now())));
    verdict = next;
  }
  return {};
}

// The unlock follows the data in its stream, so one answer completes both.
Status Window::release_by_message(std::span<const int> ranks) {
  Lock lock = state_->engine.lock();
  Status status;
  std::vector<std::shared_ptr<const Answer>> answers;
  for (const int rank : ranks) {
    if (!is_locally_complete(rank)) status.keep_first(finish({&rank, 1}, Depth::local, lock));
    const std::uint8_t kind = targets_[rank].hold.load() == Hold::exclusive ? kExclusive : 0;
    answers.push_back(
        state_->session(rank).ask({.kind = MessageKind::unlock,
                                   .flags = static_cast<std::uint8_t>(kind | kAcknowledge),
                                   .context = context_}));
  }
  for (std::size_t i = 0; i < ranks.size(); ++i) {
    PLUMB_TRY(state_->wait_for(ranks[i]).until(lock, [&] { return answers[i]->arrived; }));
  }
  return status;
}

// Completes the operations on the ranks, and then lets go of their locks. The ranks are all mapped,
// or all locked by message.
Status Window::release(std::span<const int> ranks) {
  if (ranks.empty()) return {};
  const Target& first = targets_[ranks.front()];
  Status status;
  if (first.awaits_lock()) {
    Lock lock = state_->engine.lock();
    status = take_deferred_lock(ranks.front(), lock, true);
    if (!status.ok()) targets_[ranks.front()].let_go();  // Or finish() would wait for it again.
  }
  if (first.control == nullptr && first.holds_lock()) status = release_by_message(ranks);
  status.keep_first(finish(ranks, Depth::remote));

  // Also after a failure: the epoch is over, and a lock that stayed held would block the others.
  for (const int rank : ranks) targets_[rank].let_go();
  return status;
}

Status Window::lock(LockKind kind, int rank, Assertions assertions) {
  if (!has_rank(rank)) return no_such_rank(rank);
  if (epoch() > Epoch::after_fence) return check_no_epoch("lock", false);
  Target& target = targets_[rank];
  if (target.hold.load(std::memory_order_acquire) != Hold::none) {
    return fail(Code::sync, "rank {} is locked by this process already; unlock it first", rank);
  }
  Hold hold = Hold::unchecked;
  if (!assertions.no_check) {
    const bool exclusive = kind == LockKind::exclusive;
    PLUMB_TRY(take_earlier_lock());
    if (try_defer_lock(rank, exclusive)) return {};
    PLUMB_TRY(acquire(rank, exclusive));
    hold = exclusive ? Hold::exclusive : Hold::shared;
  }
  if (rank == rank_) see_served_updates();
  begin_lock_epoch(target, hold);
  return {};
}

Status Window::unlock(int rank) {
  PLUMB_TRY(check_rank(rank));
  Target& target = targets_[rank];
  if (epoch() != Epoch::none || !target.open.load(std::memory_order_relaxed)) {
    return fail(Code::sync, "unlock of rank {}, which this process has not locked by lock", rank);
  }
  target.open.store(false, std::memory_order_relaxed);
  if (rank == rank_) publish_own_accesses();
  Status status = release({&rank, 1});
  end_lock_epoch();
  attend_to_duties();
  return status;
}

// Never waits while it holds a lock: the holder of that one might be waiting for one of these.
Status Window::acquire_mapped_locks() {
  const std::vector<int>& ranks = state_->mapped_ranks;
  auto held = ranks.end();
  while (true) {
    auto next = ranks.begin();
    while (next != ranks.end() && (next == held || targets_[*next].control->lock.try_acquire({}) ==
                                                       LockWord::Verdict::granted)) {
      ++next;
    }
    if (next == ranks.end()) break;
    for (auto taken = ranks.begin(); taken != ranks.end(); ++taken) {
      if (taken < next || taken == held) targets_[*taken].control->lock.release(false);
    }
    PLUMB_TRY(acquire(*next, false));
    held = next;
  }
  for (const int rank : ranks) targets_[rank].hold.store(Hold::shared, std::memory_order_relaxed);
  return {};
}

// Before the first operation of a lock_all epoch on a rank that is not mapped.
Status Window::acquire_late_lock(int rank) {
  std::atomic<Hold>& hold = targets_[rank].hold;
  if (hold.load(std::memory_order_acquire) == Hold::shared) return {};
  Lock lock = state_->engine.lock();
  PLUMB_TRY(state_->wait_for(rank).until(lock, [&] { return hold.load() != Hold::pending; }));
  if (hold.load() == Hold::shared) return {};
  hold.store(Hold::pending);
  lock.unlock();
  Status status = acquire(rank, false);
  lock.lock();
  hold.store(status.ok() ? Hold::shared : Hold::none);
  if (status.ok()) state_->late_locked_ranks.push_back(rank);
  state_->progress.notify(lock);
  return status;
}

Status Window::lock_all(Assertions assertions) {
  if (is_passive() || epoch() > Epoch::after_fence) return check_no_epoch("lock_all", false);
  if (!assertions.no_check) {
    PLUMB_TRY(take_earlier_lock());
    PLUMB_TRY(acquire_mapped_locks());
  }
  see_served_updates();
  state_->locks_late = !assertions.no_check;
  epoch_.store(Epoch::lock_all, std::memory_order_relaxed);
  passive_epochs_.store(1, std::memory_order_relaxed);
  return {};
}

Status Window::unlock_all() {
  if (epoch() != Epoch::lock_all) return fail(Code::sync, "unlock_all without lock_all");
  publish_own_accesses();
  Status status;
  if (std::exchange(state_->locks_late, false)) {
    status = release(state_->late_locked_ranks);
    state_->late_locked_ranks.clear();
    status.keep_first(release(state_->mapped_ranks));
  } else {
    status = finish_all(Depth::remote);
  }
  epoch_.store(Epoch::none, std::memory_order_relaxed);
  passive_epochs_.store(0, std::memory_order_relaxed);
  attend_to_duties();
  return status;
}

}  // namespace plumb::core
