#pragma once

#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "diagnosis/check/history.hpp"

namespace plumb::core::race {

// One rank's records of one window, from their making until a review retires them. Its memory is
// bounded: when it is full it forgets all, and says so. Used under the ProcessChecker's lock.
class Journal {
 public:
  // Also call it before destruction, since the bound is shared with other windows.
  void clear();
  // Some access has not been entered in full.
  void note_loss();

  // An operation. One that `fetches` is complete at its target once it is so at its origin.
  void open(AccessRecord record, std::uint64_t serial, bool fetches);
  // What is over already.
  void add(AccessRecord record);

  bool has_fetches() const { return !fetches_.empty(); }
  bool has_writes() const { return !writes_.empty(); }
  std::size_t bytes() const { return bytes_; }
  bool has_dropped() const { return has_dropped_; }
  const AccessRecord* any_active_operation() const;

  // These act on the operations to one target, or to all.
  void complete_fetches(std::optional<int> target, Moment now);
  void complete_writes(std::optional<int> target, Moment now);
  void complete_fetch(int target, std::uint64_t serial, Moment now);
  // Whoever acquires the event `carrier` sees the open writes complete. With `ends_epoch`, no later
  // call completes them.
  void carry_writes(int target, std::int64_t carrier, bool ends_epoch);
  // The call that completed operations has returned.
  void note_landing(Time now);

  // Marks the changes since that time as denied by the call at `place`.
  void deny_changes(Time since, PlaceId place);

  // For a review: copies of what is still open, and the rest for good.
  std::vector<AccessRecord> testify();

 private:
  struct Entry {
    AccessRecord record;
    std::uint64_t serial = 0;
    int reviews = 0;  // Since it got its carrier.
  };
  using ByTarget = std::map<int, std::deque<Entry>>;

  void complete(ByTarget& open, std::optional<int> target, Moment now);
  void make_room(const AccessRecord& record);
  void set_bytes(std::size_t bytes);

  ByTarget fetches_;  // Each target's are sorted by serial number.
  ByTarget writes_;
  std::vector<Entry> carried_;
  std::vector<AccessRecord> closed_;
  std::size_t landed_ = 0;  // Of `closed_`.
  std::size_t bytes_ = 0;
  bool has_dropped_ = false;
};

}  // namespace plumb::core::race
