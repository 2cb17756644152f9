#pragma once

#include <optional>
#include <utility>

#include "memory/address_range.hpp"
#include "memory/heap.hpp"
#include "memory/move_outcome.hpp"

// The program's own memory under windows, and its move to a file that peers can map. Every function
// is thread-safe.

namespace plumb::core {

// Says that other processes may access some memory. While it lasts its pages are not replaced in
// either direction: a peer's kernel that is copying to one would write to the old page. Pages that
// were moved become private again with their last claim.
//
// Make and end it under the engine's lock, so that no transport is receiving into those pages.
class MemoryClaim {
 public:
  enum class Wish : std::uint8_t {
    stay,
    move,
    move_for_nobody,  // Asked for, but no peer could map the memory.
  };

  MemoryClaim() = default;
  // Never fails: memory that cannot be moved stays as it is.
  MemoryClaim(ConstBytes memory, Wish wish);
  MemoryClaim(MemoryClaim&& other) noexcept : terms_(std::exchange(other.terms_, {})) {}
  MemoryClaim& operator=(MemoryClaim other) noexcept {
    std::swap(terms_, other.terms_);
    return *this;
  }
  ~MemoryClaim();

  MoveOutcome outcome() const { return terms_.outcome; }

  struct Terms {
    AddressRange memory;
    MoveOutcome outcome = MoveOutcome::not_asked;

    auto operator<=>(const Terms&) const = default;
  };

 private:
  Terms terms_;
};

// Of a live claim on exactly that memory; of several, one that asked for a move.
MoveOutcome move_outcome_of(ConstBytes memory);

// What a peer maps to reach claimed memory, if all of it lies in moved pages. Neighbours share a
// chunk. Its offset is its address, so a peer's mapping is right whenever those pages are moved.
std::optional<HeapChunk> moved_chunk_of(const void* address, std::uint64_t bytes);
// Whether a mapping of the chunk that starts there is still of use.
bool is_moved_chunk(std::uintptr_t address);

// Waits for a move that is under way, and gives a number that every move changes. A system call
// that has failed with EFAULT is worth repeating if this has changed since it last did.
std::uint64_t finished_moves();

}  // namespace plumb::core
