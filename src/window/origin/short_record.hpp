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

// For the `bytes` that start `done` bytes into a contiguous target. Only a signal has none.
[[gnu::always_inline]] inline MessageHeader header_of(const Access& access, std::uint64_t context,
                                                      std::uint64_t done, std::uint64_t bytes) {
  return {.kind = bytes != 0 ? message_kind_of(access.verb) : MessageKind::sync,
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

struct ShortRecord {
  MessageHeader header;
  const void* source = nullptr;  // Null if it sends nothing.
  const void* compare = nullptr;
  std::byte* result = nullptr;  // Null if it fetches nothing.
  Signal signal{};
  bool may_join = false;  // A put that the target cannot refuse, so it may share a record.

  [[gnu::always_inline]] static ShortRecord of(const Access& access, std::uint64_t context) {
    return completed({header_of(access, context, 0, access.bytes),
                      access.sends() ? access.source.first() : nullptr, access.compare,
                      access.fetches() ? access.result.first() : nullptr, access.signal});
  }
  [[gnu::always_inline]] static ShortRecord of(const PlainOperation& plain, std::uint64_t context,
                                               std::uint64_t offset, std::uint64_t bytes) {
    return completed({{.kind = message_kind_of(plain.verb),
                       .element = static_cast<std::uint8_t>(plain.element),
                       .op = static_cast<std::uint8_t>(plain.op),
                       .payload_bytes = plain.sends() ? static_cast<std::uint32_t>(bytes) : 0,
                       .context = context,
                       .offset = offset,
                       .argument = bytes},
                      plain.sends() ? plain.source : nullptr,
                      plain.compare,
                      plain.fetches() ? static_cast<std::byte*>(plain.result) : nullptr,
                      plain.signal});
  }

  std::uint64_t bytes() const { return header.argument; }
  Verb verb() const {
    return static_cast<Verb>(static_cast<int>(header.kind) - static_cast<int>(MessageKind::put));
  }

  // `payload` has the length in the header.
  [[gnu::always_inline]] void write_payload(Bytes payload) const {
    if (signal) encode_signal(signal, payload);
    if (source == nullptr) return;
    copy_bytes(payload.data(), source, bytes());
    if (header.kind == MessageKind::compare_and_swap)
      copy_bytes(&payload[bytes()], compare, bytes());
  }

 private:
  [[gnu::always_inline]] static ShortRecord completed(ShortRecord record) {
    if (record.signal) add_signal_to(record.header);
    if (record.header.kind == MessageKind::compare_and_swap) {
      record.header.op = static_cast<std::uint8_t>(Op::no_op);
      record.header.payload_bytes *= 2;
    }
    return record;
  }
};

}  // namespace plumb::core
