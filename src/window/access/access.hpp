#pragma once

#include <cstdint>
#include <string_view>

#include "base/counters.hpp"
#include "base/status.hpp"
#include "datatype/layout.hpp"
#include "transports/transport.hpp"
#include "window/access/operation.hpp"

namespace plumb::core {

// One end of an operation: data of some shape, laid out from `base`.
struct End {
  std::byte* base = nullptr;  // Null at the target's end, and for absolute addresses.
  Shape shape{};
  Footprint footprint{};

  // Of the lowest byte.
  std::byte* first() const { return displaced(base, footprint.first); }
  // The largest alignment that every block has.
  Alignment alignment() const {
    return std::min(footprint.spacing, Alignment::found_in(address_of(first())));
  }
  static End of_bytes(std::byte* base, std::uint64_t bytes) {
    return {
        base, {&Layout::of(Element::byte), bytes}, {bytes, 0, static_cast<std::int64_t>(bytes)}};
  }
};

// An operation whose own arguments fit together.
struct Access {
  Verb verb = Verb::put;
  Op op = Op::replace;
  Element element = Element::byte;  // Byte for a put or get.
  std::uint64_t bytes = 0;          // To move; an end may have room for more.
  End source{};                     // Empty if nothing is sent; never written.
  End result{};                     // Empty if nothing is fetched.
  End target{};
  const void* compare = nullptr;
  Signal signal{};           // With one, it leaves at once, and may have no bytes.
  bool has_request = false;  // So it leaves at once, and may complete alone.

  // Set by place_access().
  std::int64_t offset = 0;       // Where the target's shape starts in the window.
  Alignment target_alignment{};  // Of the target's blocks.
  bool misaligned_target = false;

  bool checked_by_target = false;  // Nobody has checked its range yet, so it must go by message.

  bool bounced = false;  // Set by the route, if some of the data takes the bounce path.

  bool is_atomic() const { return verb >= Verb::accumulate; }
  bool sends() const { return source.footprint.bytes != 0; }
  bool fetches() const { return result.footprint.bytes != 0; }
  const End& local() const { return sends() ? source : result; }
  Direction direction() const { return sends() ? Direction::put : Direction::get; }
  // The offset of the lowest byte at the target.
  std::uint64_t target_first() const { return offset + target.footprint.first; }
  // As a copy, if both ends are contiguous.
  CopyPiece as_one_block(std::uint64_t window_address) const {
    return {local().first(), window_address + target_first(), bytes};
  }
};

inline Counted counted_as(Verb verb) {
  return verb >= Verb::accumulate ? Counted::atomic
                                  : (verb == Verb::put ? Counted::put : Counted::get);
}

std::string_view name_of(Verb verb);
// "mixed types" if it has no one element.
std::string_view element_name(Shape shape);

// Checks sizes, types and buffers.
Status prepare_access(const Operation& operation, Access& access);

// One rank's part of a window, in that rank's own terms.
struct TargetExtent {
  std::uint64_t address = 0;
  std::uint64_t bytes = 0;
  std::uint64_t unit = 1;
};

// Settles where the target's data lies, and checks its range and alignment. The range in a
// `dynamic` window is left to whoever knows the regions.
Status place_access(const Operation& operation, const TargetExtent& extent, bool dynamic,
                    bool may_bounce, Access& access);

// The refusals that both an origin and a target make.
Status out_of_range(int rank, std::int64_t first, std::uint64_t bytes, std::uint64_t window_bytes);
Status not_attached(int rank, std::uint64_t address, std::uint64_t bytes);
Status died_in_update(std::int32_t pid, int rank);
Status misaligned_target(int rank, std::int64_t displacement, Element element, Alignment found);

}  // namespace plumb::core
