#include "window/sync/epochs.hpp"

namespace plumb::core {

void Epochs::begin_exposure() {
  exposed_.store(true, std::memory_order_relaxed);
  // Another thread may be starting an access epoch at this moment.
  Epoch after_fence = Epoch::after_fence;
  if (access() == after_fence) access_.compare_exchange_strong(after_fence, Epoch::none);
}

void Epochs::begin_start() {
  started_.store(true, std::memory_order_relaxed);
  if (!is_open_to_all()) set_access(Epoch::started);
}

void Epochs::end_start() {
  started_.store(false, std::memory_order_relaxed);
  if (access() == Epoch::started) set_access(Epoch::none);
}

Status Epochs::judge_operation(int rank, bool open, bool has_request) const {
  Violation violation = Violation::operation_without_epoch;
  if (is_passive() || is_started()) violation = Violation::operation_outside_epoch;
  if (covers(open)) violation = Violation::request_in_active_epoch;
  if (tolerates(violation)) return {};
  if (has_request && !is_passive()) {
    return fail(Code::sync, "an operation with a request needs a lock or lock_all epoch");
  }
  return no_epoch_on(rank);
}

Status Epochs::check_atomic(int rank, bool open) const {
  if (is_passive() && (open || is_open_to_all())) return {};
  return fail(Code::sync,
              "an atomic that returns its value needs a lock; call lock_all, or lock rank {}",
              rank);
}

Status Epochs::no_epoch_on(int rank) {
  return fail(
      Code::sync,
      "no epoch is open on rank {}; call fence, lock, lock_all or start before the operation",
      rank);
}

Status Epochs::check_none(std::string_view call, Violation violation,
                          bool fence_may_be_open) const {
  const auto refuse = [&](std::string_view open, std::string_view remedy) {
    if (tolerates(violation)) return Status();
    return fail(Code::sync, "{} while {} is open; call {} first", call, open, remedy);
  };
  if (access() == Epoch::lock_all) return refuse("a lock_all epoch", "unlock_all");
  if (is_passive()) return refuse("a lock epoch", "unlock");
  if (is_started()) return refuse("an access epoch of start", "complete");
  if (access() == Epoch::fence && !fence_may_be_open) return refuse("a fence epoch", "fence");
  if (is_exposed()) return refuse("an exposure epoch", "wait");
  return {};
}

}  // namespace plumb::core
