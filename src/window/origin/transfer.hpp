#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "datatype/cursor.hpp"
#include "engine/engine.hpp"
#include "window/access/access.hpp"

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

  // For a transfer that outlasts the program's call: keeps the layouts alive, and copies a short
  // source.
  void retain();

  // Drops what has not been emitted.
  void cancel() {
    done_ = access_.bytes;
    access_.signal = {};
  }

  bool fetches() const { return access_.fetches(); }
  std::uint64_t context() const { return context_; }
  bool done() const { return done_ == access_.bytes && !access_.signal; }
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

  Destination emit_whole(Engine& engine, Peer& to, const Access& rest);
  void copy_short_source();

  Access access_;  // Without its signal, once that has been emitted.
  std::uint64_t context_;
  std::uint64_t done_ = 0;
  std::optional<Cursor> source_cursor_;
  std::optional<Cursor> target_cursor_;
  std::shared_ptr<ShapedResult> shaped_result_;
  LayoutPtr source_layout_;
  LayoutPtr target_layout_;
  ByteString operands_;  // A short source, and behind it any comparand.
};

}  // namespace plumb::core
