#include "diagnosis/check/happens_before.hpp"

#include <algorithm>

namespace plumb::core::race {
namespace {

bool may_be_equal(std::int64_t one, std::int64_t other) {
  return one == other || one == kAny || other == kAny;
}

bool share_details(const Channel& one, const Channel& other) {
  return one.detail == kAny || other.detail == kAny ||
         (one.detail - other.detail < other.length && other.detail - one.detail < one.length);
}

std::int64_t end_of(const EventLog& log) { return log.first + std::ssize(log.events); }

}  // namespace

// Spreads order from one start through the events up to a horizon in time, until nothing changes.
class HappensBefore::Search {
 public:
  Search(const HappensBefore& order, const Start& start, Time horizon)
      : logs_(order.logs_),
        visibility_(order.visibility_),
        start_(start),
        horizon_(horizon),
        reached_(logs_.size(), kNone) {
    const EventLog& log = logs_[start.rank];
    for (const std::int64_t number : start.carriers) {
      if (number < log.first || number >= end_of(log)) continue;
      OrderEvent carrier = log.events[number - log.first];
      if (carrier.channel.medium == Medium::flag) carrier.level = kLevelOfLoads;
      release(carrier);
    }
    if (start.first != kNone) reach(start.rank, start.first);
    for (bool spread = true; spread;) {
      spread = false;
      for (int rank = 0; rank < std::ssize(logs_); ++rank) spread |= look_for_acquire(rank);
    }
  }

  // The first event of the rank that follows the start.
  std::int64_t reached(int rank) const { return reached_[rank]; }
  // The least phase in which an acquire has followed it.
  std::int64_t phase() const { return phase_; }

 private:
  struct Released {
    Time time;
    std::int64_t level;
  };

  bool is_relayed(const Channel& channel) const {
    return visibility_.has_outsiders && channel.window != visibility_.window;
  }

  void release(const OrderEvent& event) {
    if (event.channel.medium == Medium::flag && !start_.by_flags) return;
    if (is_relayed(event.channel)) {
      relayed_ = std::min(relayed_, event.time);
      return;
    }
    Released& least =
        released_.try_emplace(event.channel, Released{event.time, event.level}).first->second;
    least = {std::min(least.time, event.time), std::min(least.level, event.level)};
  }

  bool follows_release(const OrderEvent& acquire) const {
    const Channel& wanted = acquire.channel;
    const Time time = acquire.time + visibility_.slack;
    if (is_relayed(wanted)) return relayed_ <= time;
    for (auto entry = released_.lower_bound({wanted.medium, wanted.window});
         entry != released_.end() && entry->first.medium == wanted.medium &&
         entry->first.window == wanted.window;
         ++entry) {
      const auto& [channel, least] = *entry;
      if (may_be_equal(channel.to, wanted.to) && may_be_equal(channel.from, wanted.from) &&
          share_details(channel, wanted) && least.time <= time && least.level < acquire.level) {
        return true;
      }
    }
    return false;
  }

  void reach(int rank, std::int64_t first) {
    const EventLog& log = logs_[rank];
    const std::int64_t end = std::min(reached_[rank], end_of(log));
    for (std::int64_t number = std::max(first, log.first); number < end; ++number) {
      const OrderEvent& event = log.events[number - log.first];
      if (event.time > horizon_) break;
      if (!event.acquires) release(event);
    }
    reached_[rank] = first;
  }

  bool look_for_acquire(int rank) {
    const EventLog& log = logs_[rank];
    const auto too_early = [&](const OrderEvent& event) {
      return event.time < start_.time - visibility_.slack;
    };
    for (auto event = std::partition_point(log.events.begin(), log.events.end(), too_early);
         event != log.events.end() && event->time <= horizon_; ++event) {
      const std::int64_t next = log.first + (event - log.events.begin()) + 1;
      if (next >= reached_[rank]) break;
      if (!event->acquires || !follows_release(*event)) continue;
      phase_ = std::min(phase_, event->phase);
      reach(rank, next);
      return true;
    }
    return false;
  }

  const std::vector<EventLog>& logs_;
  const Visibility& visibility_;
  const Start& start_;
  Time horizon_;
  std::vector<std::int64_t> reached_;
  std::int64_t phase_ = kNone;
  std::map<Channel, Released> released_;
  Time relayed_ = kNever;
};

bool HappensBefore::plainly_precedes(const AccessRecord& a, const AccessRecord& b) const {
  if (a.end.phase < b.begin.phase) return true;
  if (a.origin == b.origin && a.end.time < b.begin.time) return true;
  if (!visibility_.is_blind) return false;
  return a.origin != b.origin && a.end.time <= b.begin.time + visibility_.slack;
}

bool HappensBefore::precedes(const AccessRecord& a, const AccessRecord& b) {
  if (plainly_precedes(a, b)) return true;
  if (!a.end.has_come() && a.carriers.empty()) return false;
  const Time time = a.carriers.empty() ? a.end.time : a.begin.time;
  return reaches({a.origin, a.end.events, a.carriers, time, true}, b);
}

bool HappensBefore::begins_before(const AccessRecord& a, const AccessRecord& b) {
  return a.begin.phase < b.begin.phase ||
         reaches({a.origin, a.begin.events, {}, a.begin.time, false}, b);
}

// The horizon grows in steps, so that a search costs in proportion to the path that it finds.
bool HappensBefore::reaches(const Start& start, const AccessRecord& goal) {
  const Time last = goal.begin.time + visibility_.slack;
  if (start.time > last) return false;
  if (logs_.empty()) return has_missed_logs_ = true;
  const auto has_gap = [&](const EventLog& log) {
    return log.complete_since > start.time - visibility_.slack;
  };
  if (std::any_of(logs_.begin(), logs_.end(), has_gap)) return true;

  const std::pair ranks(start.rank, goal.origin);
  if (const auto known = latest_paths_.find(ranks);
      start.by_flags && start.rank != goal.origin && known != latest_paths_.end() &&
      start.first <= known->second.from && known->second.to <= goal.begin.events) {
    return true;
  }
  constexpr Time kFirstSpan = 20'000;
  for (Time span = kFirstSpan + visibility_.slack;; span *= 4) {
    const Time horizon = std::min(start.time + span, last);
    const Search search(*this, start, horizon);
    const std::int64_t reached = search.reached(goal.origin);
    if (reached <= goal.begin.events && (start.rank != goal.origin || reached < start.first)) {
      if (start.carriers.empty()) latest_paths_[ranks] = {start.first, reached};
      return true;
    }
    if (search.phase() < goal.begin.phase) return true;
    if (visibility_.is_blind && search.phase() != kNone) return true;
    if (horizon == last) return false;
  }
}

}  // namespace plumb::core::race
