#include "window/sync/epochs.hpp"

namespace plumb::core {

void Epochs::begin_exposure() {
  exposed_.store(true, std::memory_order_relaxed);
  // Another thread may be starting an access epoch at this moment.
  Epoch after_fence = Epoch::after_fence;
  if (access() == after_fence) access_.compare_exchange_strong(after_fence, Epoch::none);
}

Status Epochs::refuse_operation(int rank, bool has_request) const {
  if (has_request && !is_passive()) {
    return fail(Code::sync, "an operation with a request needs a lock or lock_all epoch");
  }
  return fail(
      Code::sync,
      "no epoch is open on rank {}; call fence, lock, lock_all or start before the operation",
      rank);
}

Status Epochs::check_none(std::string_view call, bool fence_may_be_open) const {
  const auto refuse = [call](std::string_view open, std::string_view remedy) {
    return fail(Code::sync, "{} while {} is open; call {} first", call, open, remedy);
  };
  if (access() == Epoch::lock_all) return refuse("a lock_all epoch", "unlock_all");
  if (is_passive()) return refuse("a lock epoch", "unlock");
  if (access() == Epoch::started) return refuse("an access epoch of start", "complete");
  if (access() == Epoch::fence && !fence_may_be_open) return refuse("a fence epoch", "fence");
  if (is_exposed()) return refuse("an exposure epoch", "wait");
  return {};
}

}  // namespace plumb::core
