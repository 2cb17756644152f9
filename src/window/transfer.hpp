#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "datatype/cursor.hpp"
#include "engine/engine.hpp"
#include "kernels/copy.hpp"
#include "window/access.hpp"

namespace plumb::core {

// Where the answers to one operation go, if that is not one range of bytes.
struct ShapedResult {
  std::byte* base = nullptr;
  LayoutPtr layout;
  Cursor cursor;
};

// Where the answer to one record goes.
struct Destination {
  std::uint64_t bytes = 0;
  Element element = Element::byte;
  std::byte* adjacent = nullptr;
  std::shared_ptr<ShapedResult> shaped{};
};

// Cuts one operation into records.
class Transfer {
 public:
  Transfer(const Access& access, std::uint64_t context);

  // Keeps the layouts alive, for a transfer that outlasts the program's call.
  void retain();

  bool done() const { return done_ == access_.bytes; }
  std::uint64_t bytes_done() const { return done_; }

  // Adds the next record to the peer's outbox, which the caller pushes if it holds a loan. The
  // record moves `bulk_limit` bytes at most, and lends data of `least_lent` bytes or more. Returns
  // the place of its answer; 0 bytes for none.
  Destination emit(Engine& engine, Peer& to, std::uint64_t bulk_limit, std::uint64_t least_lent);

  // Whether an access is sure to be one record, which the target checks as a whole.
  static bool is_one_record(const Access& access) {
    return access.target.footprint.contiguous && access.bytes <= kPieceBytes;
  }

 private:
  // Small enough that the target works on one piece while the origin packs the next.
  static constexpr std::uint64_t kPieceBytes = 16 * kKiB;

  Access access_;
  std::uint64_t context_;
  std::uint64_t done_ = 0;
  std::optional<Cursor> source_cursor_;
  std::optional<Cursor> target_cursor_;
  std::shared_ptr<ShapedResult> shaped_result_;
  LayoutPtr source_layout_;
  LayoutPtr target_layout_;
};

inline MessageKind message_kind_of(Verb verb) {
  constexpr int kFirst = static_cast<int>(MessageKind::put);
  static_assert(kFirst + static_cast<int>(Verb::compare_and_swap) ==
                static_cast<int>(MessageKind::compare_and_swap));
  return static_cast<MessageKind>(kFirst + static_cast<int>(verb));
}

// Adds the one record of a checked operation on unpadded elements, at `offset` in the window.
[[gnu::always_inline]] inline void emit_plain(Engine& engine, Peer& to,
                                              const PlainOperation& operation,
                                              std::uint64_t context, std::uint64_t offset,
                                              std::uint8_t flags) {
  const bool swaps = operation.verb == Verb::compare_and_swap;
  const std::uint64_t sent = operation.source != nullptr ? operation.bytes : 0;
  const Bytes payload =
      engine.append(to, {.kind = message_kind_of(operation.verb),
                         .flags = flags,
                         .element = static_cast<std::uint8_t>(operation.element),
                         .op = static_cast<std::uint8_t>(swaps ? Op::no_op : operation.op),
                         .payload_bytes = static_cast<std::uint32_t>(swaps ? 2 * sent : sent),
                         .context = context,
                         .offset = offset,
                         .argument = operation.bytes});
  copy_bytes(payload.data(), operation.source, sent);
  if (swaps) copy_bytes(&payload[sent], operation.compare, sent);
}

}  // namespace plumb::core
