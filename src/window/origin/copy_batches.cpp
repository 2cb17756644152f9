#include "window/origin/copy_batches.hpp"

#include <algorithm>

namespace plumb::core {
namespace {

bool is_short_put(Direction direction, std::span<const CopyPiece> pieces) {
  std::uint64_t bytes = 0;
  for (const CopyPiece& piece : pieces) bytes += piece.bytes;
  return direction == Direction::put && bytes <= kShortSourceBytes;
}

}  // namespace

Result<std::size_t> CopyBatches::start_short_put(RemoteMemory& remote, const CopyPiece& piece) {
  const CopyPiece staged{open_sources_.emplace_back().bytes.data(), piece.remote, piece.bytes};
  std::copy_n(piece.local, piece.bytes, staged.local);
  Result<std::size_t> started = remote.start(Direction::put, {&staged, 1});
  if (started.ok() && *started == 0) open_sources_.pop_back();
  return started;
}

Result<std::size_t> CopyBatches::start(const DestinationPtr& to, Direction direction,
                                       std::span<const CopyPiece> pieces) {
  // First, or the new copies could take every slot that the sealed ones still need.
  const bool may_seal = settle_sealed();
  PLUMB_TRY(failure_);
  if (open_sources_.size() == kMostShortSources) {
    if (!may_seal) return std::size_t{0};
    seal();
  }
  if (to->open_ == nullptr) {
    if (to->spare_ == nullptr) {
      PLUMB_LET(opened, open_remote_(to->key_));
      to->spare_ = std::move(opened);
    }
    open_.push_back(to);
    to->open_ = std::move(to->spare_);
  }
  Result<std::size_t> started = is_short_put(direction, pieces)
                                    ? start_short_put(*to->open_, pieces.front())
                                    : to->open_->start(direction, pieces);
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
  sealed_sources_.swap(open_sources_);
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
  if (sealed_.empty()) sealed_sources_.clear();
  return sealed_.empty();
}

}  // namespace plumb::core
