#pragma once

#include <map>
#include <span>
#include <utility>
#include <vector>

#include "diagnosis/check/history.hpp"

namespace plumb::core::race {

// How much one review can know of order.
struct Visibility {
  std::uint64_t window = 0;
  Time slack = 0;  // The ranks' clocks may differ by so much.
  // Processes outside the window can relay order from any channel to any other.
  bool has_outsiders = false;
  // Order can pass where no event shows it, so whatever is earlier in time counts as ordered.
  bool is_blind = false;
};

// Says whether the program's synchronisation may order one access before another. It errs only
// towards yes. Most answers need no events, so those are fetched only once one has been missed.
class HappensBefore {
 public:
  explicit HappensBefore(Visibility visibility) : visibility_(visibility) {}

  bool has_missed_logs() const { return has_missed_logs_; }
  void set_logs(std::vector<EventLog> logs) { logs_ = std::move(logs); }  // By rank.
  Time slack() const { return visibility_.slack; }

  // Whether the moments alone show that `a` is complete before `b` begins.
  bool plainly_precedes(const AccessRecord& a, const AccessRecord& b) const;
  bool precedes(const AccessRecord& a, const AccessRecord& b);
  // Whether `a` has at least begun before `b`, by other means than flags.
  bool begins_before(const AccessRecord& a, const AccessRecord& b);

 private:
  // Paths may start at the origin's events from `first` on, and at its `carriers`.
  struct Start {
    int rank;
    std::int64_t first;
    std::span<const std::int64_t> carriers;
    Time time;
    bool by_flags;
  };
  // A path leads from the origin's event `from` to before the other rank's event `to`.
  struct Path {
    std::int64_t from;
    std::int64_t to;
  };
  class Search;

  bool reaches(const Start& start, const AccessRecord& goal);

  Visibility visibility_;
  std::vector<EventLog> logs_;
  bool has_missed_logs_ = false;
  std::map<std::pair<int, int>, Path> latest_paths_;
};

}  // namespace plumb::core::race
