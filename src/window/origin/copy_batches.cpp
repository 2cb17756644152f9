#include "window/origin/copy_batches.hpp"

#include <algorithm>

namespace plumb::core {

Result<std::size_t> CopyBatches::start(const DestinationPtr& to, Direction direction,
                                       std::span<const CopyPiece> pieces) {
  // First, or the new copies could take every slot that the sealed ones still need.
  settle_sealed();
  PLUMB_TRY(failure_);
  if (to->open_ == nullptr) {
    if (to->spare_ == nullptr) {
      PLUMB_LET(opened, open_remote_(to->key_));
      to->spare_ = std::move(opened);
    }
    open_.push_back(to);
    to->open_ = std::move(to->spare_);
  }
  Result<std::size_t> started = to->open_->start(direction, pieces);
  failure_ = started.status();
  return started;
}

Result<bool> CopyBatches::has_settled(std::uint32_t batch) {
  if (batch == 0) return true;
  bool settled = (batch != sealed_number_ && batch != open_number_) || settle_sealed();
  if (settled && batch == open_number_ && !open_.empty()) {
    seal();
    settled = settle_sealed();
  }
  PLUMB_TRY(failure_);
  return settled;
}

bool CopyBatches::has_drained() {
  if (!settle_sealed()) return false;
  if (!open_.empty()) seal();
  return settle_sealed();
}

void CopyBatches::seal() {
  sealed_.swap(open_);
  for (const DestinationPtr& to : sealed_) to->sealed_ = std::move(to->open_);
  sealed_number_ = open_number_;
  open_number_ = std::max<std::uint32_t>(open_number_ + 1, 1);
}

// Returns whether there is no sealed batch any more.
bool CopyBatches::settle_sealed() {
  std::erase_if(sealed_, [this](const DestinationPtr& to) {
    const Result<bool> settled = to->sealed_->settle();
    if (settled.ok() && !*settled) return false;
    failure_.keep_first(settled.status());
    to->spare_ = std::move(to->sealed_);
    return true;
  });
  return sealed_.empty();
}

}  // namespace plumb::core
