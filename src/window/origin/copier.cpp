#include "window/origin/copier.hpp"

#include <algorithm>

#include "datatype/cursor.hpp"
#include "kernels/copy.hpp"
#include "memory/bounce.hpp"

namespace plumb::core {
namespace {

// x86 tells loads from earlier stores by the low 12 bits of their addresses, so its string copy
// crawls when the destination lies just past the source in those bits.
constexpr Alignment kAliasingPeriod = Alignment::exactly<4096>();
constexpr std::uint64_t kAliasingDistance = 32;
constexpr std::uint64_t kLeastAliasedBytes = 2 * kKiB;

// Two slices take turns, each with room to be shifted by up to a period.
constexpr std::uint64_t kBounceSlice = 128 * kKiB;
static_assert(2 * (kBounceSlice + kAliasingPeriod.bytes()) <= kBounceBytes);

}  // namespace

Status Copier::run(const Access& access) {
  direction_ = access.direction();
  const End& local = access.local();
  const std::uint64_t remote_base = window_address_ + access.offset;
  Cursor local_cursor(local.shape);
  Cursor remote_cursor(access.target.shape);
  Status status;
  zip(local_cursor, remote_cursor, access.bytes, [&](const Run& here, const Run& there) {
    for (std::uint64_t i = 0; i < here.count && status.ok(); ++i) {
      status = add({pointer_to(address_of(local.base) + here.offset + i * here.stride),
                    remote_base + there.offset + i * there.stride, here.block});
    }
  });
  return status.ok() ? start_batch() : status;
}

Status Copier::run(Direction direction, const CopyPiece& block) {
  direction_ = direction;
  PLUMB_TRY(add(block));
  return start_batch();
}

Status Copier::add(CopyPiece block) {
  const std::uint64_t head = std::min(block.bytes, alignment_.padding(block.remote));
  const std::uint64_t body = alignment_.round_down(block.bytes - head);
  if (body == 0) return send_fragment(block);
  PLUMB_TRY(send_fragment({block.local, block.remote, head}));
  PLUMB_TRY(send_fragment(
      {block.local + head + body, block.remote + head + body, block.bytes - head - body}));

  copied_ = true;
  block = {block.local + head, block.remote + head, body};
  if (!alignment_.holds_for(block.local) ||
      (by_processor_ && suffers_4k_aliasing(direction_, block)))
    return bounce(block);
  batch_[batched_++] = block;
  return batched_ == batch_.size() ? start_batch() : Status();
}

Status Copier::send_fragment(const CopyPiece& fragment) {
  if (fragment.bytes == 0) return {};
  bounced_ = true;
  Access access{.verb = direction_ == Direction::put ? Verb::put : Verb::get,
                .bytes = fragment.bytes,
                .target = End::of_bytes(nullptr, fragment.bytes),
                .offset = static_cast<std::int64_t>(fragment.remote - window_address_)};
  (direction_ == Direction::put ? access.source : access.result) =
      End::of_bytes(fragment.local, fragment.bytes);
  return carrier_.send(access);
}

bool suffers_4k_aliasing(Direction direction, const CopyPiece& piece) {
  if (piece.bytes < kLeastAliasedBytes) return false;
  const std::uint64_t lead = piece.remote - address_of(piece.local);
  const std::uint64_t distance = kAliasingPeriod.excess(direction == Direction::put ? lead : -lead);
  return distance != 0 && distance < kAliasingDistance;
}

// While one slice is in flight, the other is filled or emptied.
Status Copier::bounce(const CopyPiece& piece) {
  bounced_ = true;
  PLUMB_LET(buffer, bounce_buffer());
  const std::uint64_t shift =
      alignment_.round_down(kAliasingPeriod.excess(piece.remote + kAliasingPeriod.bytes() / 2));
  const auto slice_at = [&](std::uint64_t done) {
    const std::uint64_t half = done / kBounceSlice % 2 * (kBounceBytes / 2);
    return CopyPiece{&buffer[half + shift], piece.remote + done,
                     std::min(kBounceSlice, piece.bytes - done)};
  };
  const auto empty_slice = [&](std::uint64_t done) {
    const CopyPiece slice = slice_at(done);
    if (direction_ == Direction::get) copy_bytes(piece.local + done, slice.local, slice.bytes);
  };

  std::uint64_t done = 0;
  for (; done < piece.bytes; done += kBounceSlice) {
    const CopyPiece slice = slice_at(done);
    if (direction_ == Direction::put) copy_bytes(slice.local, piece.local + done, slice.bytes);
    if (done > 0) PLUMB_TRY(carrier_.settle());
    PLUMB_TRY(carrier_.start(direction_, {&slice, 1}));
    if (done > 0) empty_slice(done - kBounceSlice);
  }
  PLUMB_TRY(carrier_.settle());
  empty_slice(done - kBounceSlice);
  return {};
}

Status Copier::start_batch() {
  if (batched_ == 0) return {};
  return carrier_.start(direction_, std::span(batch_).first(std::exchange(batched_, 0)));
}

}  // namespace plumb::core
