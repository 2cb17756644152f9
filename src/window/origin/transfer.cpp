#include "window/origin/transfer.hpp"

#include <algorithm>
#include <array>

#include "kernels/copy.hpp"
#include "window/origin/short_record.hpp"

namespace plumb::core {

Transfer::Transfer(const Access& access, std::uint64_t context)
    : access_(access), context_(context) {
  if (!access.source.footprint.contiguous) source_cursor_.emplace(access.source.shape);
  if (!access.target.footprint.contiguous) target_cursor_.emplace(access.target.shape);
  if (!access.result.footprint.contiguous) {
    const End& result = access.result;
    shaped_result_ = std::make_shared<ShapedResult>(
        ShapedResult{result.base, result.shape.layout->shared_from_this(), Cursor(result.shape)});
  }
}

// Some of it may have been emitted. The rest keeps its place, so that `done_` stays right.
void Transfer::copy_short_source() {
  const std::uint64_t bytes = access_.bytes;
  operands_.resize(2 * bytes);
  const Bytes rest = Bytes(operands_).subspan(done_, bytes - done_);
  if (source_cursor_) {
    pack(rest, access_.source.base, *source_cursor_, access_.element);
    source_cursor_.reset();
  } else {
    copy_elements(rest.data(), access_.source.first() + done_, rest.size(), access_.element);
  }
  access_.source = End::of_bytes(operands_.data(), bytes);
  if (access_.verb != Verb::compare_and_swap) return;
  copy_bytes(&operands_[bytes], access_.compare, bytes);
  access_.compare = &operands_[bytes];
}

void Transfer::retain() {
  if (access_.sends() && access_.bytes <= kShortSourceBytes) copy_short_source();
  if (source_cursor_) source_layout_ = access_.source.shape.layout->shared_from_this();
  if (target_cursor_) target_layout_ = access_.target.shape.layout->shared_from_this();
}

// `rest` is all that is left, and is one short record.
Destination Transfer::emit_whole(Engine& engine, Peer& to, const Access& rest) {
  const ShortRecord record = ShortRecord::of(rest, context_);
  record.write_payload(engine.append(to, record.header));
  cancel();
  return {rest.bytes, rest.element, record.result};
}

Destination Transfer::emit(Engine& engine, Peer& to, std::uint64_t bulk_limit,
                           std::uint64_t least_lent) {
  if (access_.verb == Verb::compare_and_swap) return emit_whole(engine, to, access_);
  if (done_ == access_.bytes) return emit_whole(engine, to, {.signal = access_.signal});
  const bool bulk = !access_.is_atomic() && !source_cursor_ && !target_cursor_ && !shaped_result_;
  std::uint64_t bytes =
      std::min(access_.bytes - done_, bulk ? std::max(bulk_limit, kPieceBytes) : kPieceBytes);
  MessageHeader header = header_of(access_, context_, done_, bytes);

  // A record that the target checks as a whole keeps its signal, so that both are refused together.
  if (!source_cursor_ && !target_cursor_ && header.payload_bytes >= least_lent &&
      !info_of(access_.element).padded && !(access_.signal && is_one_record(access_))) {
    engine.lend(to, header, {access_.source.first() + done_, bytes});
  } else {
    // NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): only what is written is read.
    std::array<std::byte, run_list_bytes(kMaxWireRuns)> list;
    std::size_t runs = 0;
    if (target_cursor_) {
      const std::uint64_t limit = std::exchange(bytes, 0);
      for (; runs < kMaxWireRuns && bytes < limit; ++runs) {
        const Run run = target_cursor_->next(limit - bytes);
        encode_run({access_.offset + run.offset, run.stride, static_cast<std::uint32_t>(run.block),
                    static_cast<std::uint32_t>(run.count)},
                   &list[runs * kWireRunBytes]);
        bytes += run.bytes();
      }
      header = header_of(access_, context_, 0, bytes);
      header.flags |= kScattered;
      header.offset = runs;
      header.payload_bytes += run_list_bytes(runs);
    }
    const bool signals = access_.signal && done_ + bytes == access_.bytes && bytes <= kPieceBytes;
    if (signals) add_signal_to(header);
    Bytes payload = engine.append(to, header);
    if (signals) {
      encode_signal(std::exchange(access_.signal, {}), payload);
      payload = payload.first(payload.size() - kSignalBytes);
    }
    std::fill_n(payload.data(), run_list_bytes(runs), std::byte{0});
    copy_bytes(payload.data(), list.data(), runs * kWireRunBytes);
    const Bytes data = payload.subspan(run_list_bytes(runs));
    if (source_cursor_) {
      pack(data, access_.source.base, *source_cursor_, access_.element);
    } else if (access_.sends()) {
      copy_elements(data.data(), access_.source.first() + done_, bytes, access_.element);
    }
  }

  const auto skip = static_cast<std::int64_t>(std::exchange(done_, done_ + bytes));
  return {access_.fetches() ? bytes : 0, access_.element, displaced(access_.result.first(), skip),
          shaped_result_};
}

}  // namespace plumb::core
