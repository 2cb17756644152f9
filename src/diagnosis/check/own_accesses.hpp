#pragma once

#include <optional>
#include <span>
#include <vector>

#include "diagnosis/check/journal.hpp"
#include "diagnosis/check/watchpoints.hpp"

namespace plumb::core::race {

// The program's run between two calls that the checker sees.
struct Stretch {
  Moment from;
  Moment to;
  PlaceId next_call = kUnknownPlace;
  bool is_polling = false;  // One of the two calls is a sync.
  std::span<const Hit> hits;
  // Of the comparing of contents: it restarts after each pause. Empty during one.
  std::optional<std::uint64_t> round;
};

// Finds the loads and stores of a rank in its own part of a window, by watchpoints and by comparing
// the memory with a copy. Used under the ProcessChecker's lock.
class OwnAccesses {
 public:
  // Call it before destruction, since the bound on copies is shared with other windows.
  void clear();

  // `offset` is what origins call the memory's first byte.
  void add_region(ConstBytes memory, std::int64_t offset, std::uint64_t unit);
  void remove_region(const void* base);
  // Memory that two windows share is written in ways that neither can explain, so it is no longer
  // compared.
  void note_overlaps(OwnAccesses& other);

  // Enters what the program has done, as copies of `model` with the deed, place and bytes added.
  void collect(const Stretch& stretch, const AccessRecord& model, Journal& journal);
  // Takes the contents as they are now, so that no later change is due to an earlier operation.
  void refresh(std::optional<std::uint64_t> round);

  // Prefers the bytes that others have written lately.
  void learn(std::span<const AccessRecord> accesses);
  void add_addresses_to_watch(std::vector<std::uintptr_t>& addresses) const;

 private:
  struct Region {
    std::uintptr_t address;
    std::uint64_t bytes;
    std::int64_t offset;
    std::uint64_t unit;
    bool is_compared = true;
    ByteString copy{};
    std::optional<std::uint64_t> round{};  // In which `copy` was taken,
    Time copied_at = 0;                    // and when.

    bool holds(std::uintptr_t other) const { return other - address < bytes; }
  };

  static void compare(Region& region, const Stretch& stretch, AccessRecord model, Journal& journal);
  static void take_copy(Region& region, std::optional<std::uint64_t> round);

  std::vector<Region> regions_;
  std::vector<std::uintptr_t> favourites_;
};

}  // namespace plumb::core::race
