// A lock that only messages reach is taken when its epoch first needs it. It then travels with the
// epoch's first operation, if that is short, so lock, put and unlock are one round trip.

#include "window/window_state.hpp"

namespace plumb::core {

// Begins the epoch, unless the lock must be taken now.
bool Window::try_defer_lock(int rank, bool exclusive) {
  Target& target = targets_[rank];
  if (target.control != nullptr) return false;
  const Lock lock = state_->engine.lock();
  if (is_passive() || !state_->team.peer(rank).gone.ok()) return false;
  state_->deferring_windows.push_back(this);
  mark_busy(rank);  // Keeps flushes off the hot path.
  DeferredLock& deferred = state_->deferred_lock;
  deferred.rank = rank;
  deferred.exclusive = exclusive;
  deferred.thread = std::this_thread::get_id();
  deferred_a_lock = true;
  begin_lock_epoch(target, Hold::deferred);
  return true;
}

bool Window::try_defer_operation(const PlainOperation& operation, std::uint64_t offset) {
  const Lock lock = state_->engine.lock();
  DeferredLock& deferred = state_->deferred_lock;
  if (targets_[operation.rank].hold.load() != Hold::deferred || deferred.operation) return false;
  deferred.operands.resize(2 * operation.bytes);
  const auto keep = [&](const void* operand, std::uint64_t position) -> const void* {
    if (operand == nullptr) return nullptr;
    copy_bytes(&deferred.operands[position], operand, operation.bytes);
    return &deferred.operands[position];
  };
  deferred.operation = operation;
  deferred.operation->source = keep(operation.source, 0);
  deferred.operation->compare = keep(operation.compare, operation.bytes);
  deferred.offset = offset;
  const Peer& peer = state_->team.peer(operation.rank);
  Counters::mine().count(counted_as(operation.verb), peer.messenger.value_or(TransportId::self));
  return true;
}

// Gets the lock, and completes the operation under it. A target that refuses the lock does nothing
// of the record, so it can be sent again.
Status Window::run_deferred_operation(const PlainOperation& operation, bool unlock, Lock& lock) {
  const DeferredLock& deferred = state_->deferred_lock;
  const auto flags = static_cast<std::uint8_t>(
      kAcknowledge | (deferred.exclusive ? kExclusive : 0) | (unlock ? kUnlockAfter : 0));
  std::shared_ptr<const Answer> answer;
  const auto exchange = [&](std::uint8_t with) {
    answer = state_->session(deferred.rank).ask(operation, context_, deferred.offset, with);
    return state_->wait_for(deferred.rank).until(lock, [&] { return answer->arrived; });
  };

  PLUMB_TRY(exchange(flags | kLockFirst));
  const auto verdict = static_cast<LockWord::Verdict>(answer->argument);
  if (verdict != LockWord::Verdict::granted) {
    lock.unlock();
    const Status acquired = retry_lock(deferred.rank, deferred.exclusive, verdict);
    lock.lock();
    PLUMB_TRY(acquired);
    PLUMB_TRY(exchange(flags));
  }
  // A refused operation has an empty answer, and the flush reports its fault.
  if (operation.result != nullptr && answer->payload.size() == operation.bytes) {
    copy_bytes(operation.result, answer->payload.data(), operation.bytes);
  }
  return {};
}

// With `unlock`, the epoch is ending, and the lock may be released again already on return.
Status Window::take_deferred_lock(int rank, Lock& lock, bool unlock) {
  std::atomic<Hold>& hold = targets_[rank].hold;
  // The thread that is asking still uses the window, and it meets any failure too.
  const auto settled = [&] { return hold.load() != Hold::pending; };
  while (!settled()) (void)state_->wait_for(rank).until(lock, settled);
  if (hold.load() != Hold::deferred) return {};
  hold.store(Hold::pending);
  std::erase(state_->deferring_windows, this);

  DeferredLock& deferred = state_->deferred_lock;
  Hold outcome = deferred.exclusive ? Hold::exclusive : Hold::shared;
  Status status;
  if (const auto operation = std::exchange(deferred.operation, {})) {
    status = run_deferred_operation(*operation, unlock, lock);
    if (!status.ok()) never_complete(rank);
    if (unlock) outcome = Hold::unchecked;
  } else {
    lock.unlock();
    status = acquire(rank, outcome == Hold::exclusive);
    lock.lock();
  }
  hold.store(status.ok() ? outcome : Hold::deferred);
  state_->progress.notify(lock);
  return status;
}

// Programs avoid deadlock by the order of their locks, so a thread's locks are taken in that order,
// across windows too.
Status Window::take_earlier_lock() {
  if (!std::exchange(deferred_a_lock, false)) return {};
  Lock lock = state_->engine.lock();
  for (Window* window : state_->deferring_windows) {
    const DeferredLock& deferred = window->state_->deferred_lock;
    if (deferred.thread == std::this_thread::get_id()) {
      return window->take_deferred_lock(deferred.rank, lock);
    }
  }
  return {};
}

}  // namespace plumb::core
