#include "window/origin/copy_batches.hpp"

#include <algorithm>

namespace plumb::core {

Result<std::size_t> CopyBatches::start(Direction direction, std::span<const CopyPiece> pieces) {
  // First, or the new copies could take every slot that the sealed ones still need.
  settle_sealed();
  PLUMB_TRY(failure_);
  if (open_ == nullptr && spares_.empty()) {
    spares_.reserve(2);  // So that settling never allocates.
    PLUMB_LET(opened, open_remote_());
    open_ = std::move(opened);
  } else if (open_ == nullptr) {
    open_ = std::move(spares_.back());
    spares_.pop_back();
  }
  Result<std::size_t> started = open_->start(direction, pieces);
  failure_ = started.status();
  return started;
}

Result<bool> CopyBatches::has_settled(std::uint32_t batch) {
  if (batch == 0) return true;
  bool settled = (batch != sealed_number_ && batch != open_number_) || settle_sealed();
  if (settled && batch == open_number_ && open_ != nullptr) {
    seal();
    settled = settle_sealed();
  }
  PLUMB_TRY(failure_);
  return settled;
}

bool CopyBatches::has_drained() {
  if (!settle_sealed()) return false;
  if (open_ != nullptr) seal();
  return settle_sealed();
}

void CopyBatches::seal() {
  sealed_ = std::move(open_);
  sealed_number_ = open_number_;
  open_number_ = std::max<std::uint32_t>(open_number_ + 1, 1);
}

// Returns whether there is no sealed batch any more.
bool CopyBatches::settle_sealed() {
  if (sealed_ == nullptr) return true;
  const Result<bool> settled = sealed_->settle();
  if (settled.ok() && !*settled) return false;
  failure_.keep_first(settled.status());
  spares_.push_back(std::move(sealed_));
  return true;
}

}  // namespace plumb::core
