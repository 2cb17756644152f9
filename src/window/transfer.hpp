#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "datatype/cursor.hpp"
#include "team/engine.hpp"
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
  // record moves `bulk_limit` bytes at most. Returns the place of its answer; 0 bytes for none.
  Destination emit(Engine& engine, Peer& to, std::uint64_t bulk_limit);

  // Whether an access is sure to be one record, which the target checks as a whole.
  static bool is_one_record(const Access& access) {
    return access.target.footprint.contiguous && access.bytes <= kPieceBytes;
  }

  // The one record of such an access, if its other ends are contiguous too: the common case, which
  // needs no Transfer.
  static Destination emit_whole(Engine& engine, Peer& to, const Access& access,
                                std::uint64_t context);

  // Data from this size on is lent to the outbox.
  static constexpr std::uint64_t kLeastLentBytes = 8 * kKiB;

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

}  // namespace plumb::core
