#pragma once

#include "kernels/copy.hpp"
#include "window/access/access.hpp"
#include "wire/message.hpp"

// The records of operations on a contiguous target, and the commonest of them: a short operation
// that is one record, with adjacent bytes at every end.

namespace plumb::core {

inline constexpr std::uint64_t kShortRecordBytes = 8 * kKiB;

inline MessageKind message_kind_of(Verb verb) {
  constexpr int kFirst = static_cast<int>(MessageKind::put);
  static_assert(kFirst + static_cast<int>(Verb::compare_and_swap) ==
                static_cast<int>(MessageKind::compare_and_swap));
  return static_cast<MessageKind>(kFirst + static_cast<int>(verb));
}

// For the `bytes` that start `done` bytes into a contiguous target.
[[gnu::always_inline]] inline MessageHeader header_of(const Access& access, std::uint64_t context,
                                                      std::uint64_t done, std::uint64_t bytes) {
  return {.kind = message_kind_of(access.verb),
          .flags = access.misaligned_target ? kMayBounce : std::uint8_t{0},
          .element = static_cast<std::uint8_t>(access.element),
          .op = static_cast<std::uint8_t>(access.op),
          .payload_bytes = access.sends() ? static_cast<std::uint32_t>(bytes) : 0,
          .context = context,
          .offset = access.target_first() + done,
          .argument = bytes};
}

[[gnu::always_inline]] inline bool is_short_record(const Access& access) {
  return access.bytes <= kShortRecordBytes && access.target.footprint.contiguous &&
         access.source.footprint.contiguous && access.result.footprint.contiguous &&
         !info_of(access.element).padded;
}

[[gnu::always_inline]] inline MessageHeader short_header(const Access& access,
                                                         std::uint64_t context) {
  MessageHeader header = header_of(access, context, 0, access.bytes);
  if (access.verb == Verb::compare_and_swap) {
    header.op = static_cast<std::uint8_t>(Op::no_op);
    header.payload_bytes *= 2;
  }
  return header;
}

// `payload` has the length that short_header() gave.
[[gnu::always_inline]] inline void write_short_payload(const Access& access, Bytes payload) {
  if (!access.sends()) return;
  copy_bytes(payload.data(), access.source.first(), access.bytes);
  if (access.verb == Verb::compare_and_swap) {
    copy_bytes(&payload[access.bytes], access.compare, access.bytes);
  }
}

}  // namespace plumb::core
