#pragma once

#include <cstdint>

#include "base/counters.hpp"
#include "base/status.hpp"
#include "datatype/layout.hpp"
#include "transports/transport.hpp"
#include "window/operation.hpp"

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
  std::int64_t offset = 0;  // Where the target's shape starts in the window.
  bool misaligned_target = false;

  bool is_atomic() const { return verb >= Verb::accumulate; }
  bool sends() const { return source.footprint.bytes != 0; }
  bool fetches() const { return result.footprint.bytes != 0; }
  const End& local() const { return sends() ? source : result; }
  Direction direction() const { return sends() ? Direction::put : Direction::get; }
  // As a copy, if both ends are contiguous.
  CopyPiece as_one_block(std::uint64_t window_address) const {
    return {local().first(), window_address + offset + target.footprint.first, bytes};
  }
};

inline Counted counted_as(Verb verb) {
  return verb >= Verb::accumulate ? Counted::atomic
                                  : (verb == Verb::put ? Counted::put : Counted::get);
}

// Checks sizes, types and buffers, and fills in all but the offset and the target's alignment.
Status prepare_access(const Operation& operation, Access& access);

// Whether an atomic's source, comparand or result misses the element's alignment.
bool has_misaligned_operand(const Access& access);

// Notes what PLUMB_AUDIT reports. `target_alignment` is that of the target's blocks.
void audit_access(const Operation& operation, const Access& access, Alignment target_alignment,
                  bool bounced);

// The refusals that both an origin and a target make.
Status out_of_range(int rank, std::int64_t first, std::uint64_t bytes, std::uint64_t window_bytes);
Status not_attached(int rank, std::uint64_t address, std::uint64_t bytes);
Status misaligned_target(int rank, std::int64_t displacement, Element element, Alignment found);

}  // namespace plumb::core
