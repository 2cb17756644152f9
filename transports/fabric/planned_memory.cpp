#include "transports/fabric/planned_memory.hpp"

#include <algorithm>

namespace plumb::core::fabric {
namespace {

// Registering the gaps between pieces costs less than a call for each, unless they are far longer.
constexpr std::uint64_t kMostSpanPerByte = 8;

static_assert(LastingMemory::kShortBytes <= kPacketBytes);

}  // namespace

Result<std::size_t> PlannedMemory::start(Direction direction, std::span<const CopyPiece> pieces) {
  PLUMB_TRY(batch_->failure);
  // A piece is taken once it is begun, so the one before must be wholly posted first.
  if (rest_.bytes > 0) PLUMB_TRY(post_rest());
  if (rest_.bytes > 0) return std::size_t{0};

  PinPtr shared = std::move(refused_pin_);
  if (std::exchange(refused_, nullptr) != pieces.data()) {
    shared = limits_.needs_pins ? pin_for_all(direction, pieces) : nullptr;
  }
  std::span<const CopyPiece> left = pieces;
  while (!left.empty() && rest_.bytes == 0) {
    Copy copy{.direction = direction, .pin = shared, .staged = is_staged(shared)};
    if (const std::size_t joined = gather(left, copy); joined > 0) {
      PLUMB_LET(posted, post(copy));
      if (!posted) break;
      left = left.subspan(joined);
      continue;
    }
    const CopyPiece& piece = left.front();
    const bool untried = copy.staged && pieces.size() > 1;
    rest_pin_ = untried ? pins_.obtain({piece.local, piece.bytes}, direction) : shared;
    rest_ = piece;
    rest_direction_ = direction;
    left = left.subspan(1);
    PLUMB_TRY(post_rest());
  }
  if (!left.empty() && shared != nullptr) {
    refused_ = left.data();
    refused_pin_ = std::move(shared);
  }
  return pieces.size() - left.size();
}

Result<bool> PlannedMemory::settle() {
  refused_ = nullptr;
  refused_pin_.reset();
  if (rest_.bytes > 0) PLUMB_TRY(post_rest());
  if (rest_.bytes > 0) return false;
  PLUMB_LET(flushing, flush());
  if (!flushing || batch_->pending > 0) return false;
  PLUMB_TRY(batch_->failure);
  return true;
}

PinPtr PlannedMemory::pin_for_all(Direction direction, std::span<const CopyPiece> pieces) {
  std::uintptr_t first = std::numeric_limits<std::uintptr_t>::max();
  std::uintptr_t end = 0;
  std::uint64_t bytes = 0;
  for (const CopyPiece& piece : pieces) {
    first = std::min(first, address_of(piece.local));
    end = std::max<std::uintptr_t>(end, address_of(piece.local) + piece.bytes);
    bytes += piece.bytes;
  }
  if (bytes <= kPacketBytes) return nullptr;
  const Bytes span(pointer_to(first), end - first);
  if (span.size() / kMostSpanPerByte > bytes) return pins_.find(span);
  return pins_.obtain(span, direction, /*has_gaps=*/pieces.size() > 1);
}

std::size_t PlannedMemory::most_bytes(bool staged) const {
  return staged ? std::min(limits_.bytes, kPacketBytes) : limits_.bytes;
}

// Adds as many whole pieces as fit, and returns their number.
std::size_t PlannedMemory::gather(std::span<const CopyPiece> pieces, Copy& copy) const {
  const std::size_t most_local = copy.staged ? Segments::kMost : limits_.local_segments;
  std::size_t joined = 0;
  for (const CopyPiece& piece : pieces) {
    if (piece.bytes > most_bytes(copy.staged) - copy.bytes ||
        !copy.local.has_room_for(address_of(piece.local), most_local) ||
        !copy.remote.has_room_for(piece.remote, limits_.remote_segments)) {
      break;
    }
    copy.local.add(address_of(piece.local), piece.bytes);
    copy.remote.add(piece.remote, piece.bytes);
    copy.bytes += piece.bytes;
    ++joined;
  }
  return joined;
}

// Posts as much of rest_ as the library takes, in parts of the size that it allows.
Status PlannedMemory::post_rest() {
  Status failure;
  while (rest_.bytes > 0) {
    Copy copy{.direction = rest_direction_, .pin = rest_pin_, .staged = is_staged(rest_pin_)};
    const CopyPiece part{rest_.local, rest_.remote,
                         std::min<std::uint64_t>(rest_.bytes, most_bytes(copy.staged))};
    gather({&part, 1}, copy);
    const Result<bool> posted = post(copy);
    failure = posted.status();
    if (!posted.ok()) break;
    if (!*posted) return {};
    rest_ = {rest_.local + part.bytes, rest_.remote + part.bytes, rest_.bytes - part.bytes};
  }
  rest_ = {};
  rest_pin_.reset();
  return failure;
}

}  // namespace plumb::core::fabric
