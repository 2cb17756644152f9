#include "diagnosis/check/process_checker.hpp"

#include <algorithm>

#include "diagnosis/check/reporter.hpp"

namespace plumb::core::race {
namespace {

constexpr std::size_t kMostEvents = 1 << 16;

// When this thread last left a call. Its hits are from after that.
constinit thread_local Moment thread_left{};

}  // namespace

// Never destroyed, since a program may use windows in its exit handlers.
ProcessChecker::Locked ProcessChecker::lock() {
  static auto* const kChecker = new ProcessChecker;
  return Locked(*kChecker);
}

std::vector<CheckedWindow*> ProcessChecker::windows() {
  std::vector<CheckedWindow*> all;
  const Locked process = lock();
  for (const auto& [context, window] : process->windows_) all.push_back(window);
  return all;
}

std::vector<CheckedWindow*> ProcessChecker::windows_due_at_barrier() {
  std::vector<CheckedWindow*> due;
  const Locked process = lock();
  for (const auto& [context, window] : process->windows_) {
    if (window->is_due_at_barrier()) due.push_back(window);
  }
  return due;
}

void ProcessChecker::add(std::uint64_t context, CheckedWindow& window) {
  windows_[context] = &window;
  has_checked_window.store(true, std::memory_order_relaxed);
}

void ProcessChecker::remove(std::uint64_t context) {
  const auto entry = windows_.find(context);
  if (entry == windows_.end()) return;
  if (is_watched(entry->second)) {
    watched_ = {watched_[watched_[0] == entry->second ? 1 : 0], nullptr};
    watchpoints_.aim({}, last_time_);
  }
  windows_.erase(entry);
}

void ProcessChecker::note_new_memory(CheckedWindow& window) {
  for (const auto& [context, other] : windows_) {
    if (other != &window) window.own_accesses().note_overlaps(other->own_accesses());
  }
  const Budget::Charge charge(window_budget);
  window.own_accesses().refresh(comparing_round());
}

void ProcessChecker::enter(PlaceId place, bool is_sync) {
  if (first_thread_ == std::thread::id()) first_thread_ = std::this_thread::get_id();
  has_threads_ = has_threads_ || first_thread_ != std::this_thread::get_id();
  const bool is_polling = std::exchange(follows_sync_, is_sync) || is_sync;
  if (polled_) acquire(*std::exchange(polled_, std::nullopt), kLevelOfLoads);

  const std::vector<Hit> hits = watchpoints_.take_hits(is_polling);
  buffers.note(hits);
  if (std::any_of(hits.begin(), hits.end(), [](const Hit& hit) { return hit.is_repeated; })) {
    for (const auto& [context, window] : windows_) {
      if (is_watched(window)) acquire({Medium::flag, context}, kLevelOfLoads);
    }
  }
  const std::optional<std::uint64_t> round = comparing_round();
  if (!last_leave_.has_come() || (hits.empty() && !round)) return;
  const Moment from = thread_left.has_come() && !hits.empty() ? thread_left : last_leave_;
  const Stretch stretch{from, passing_moment(), place, is_polling, hits, round};
  const Budget::Charge charge(window_budget);
  for (const auto& [context, window] : windows_) {
    if (window->collect(stretch)) first_movable_ = next_event();
  }
}

void ProcessChecker::leave(CheckedWindow* window) {
  if (window != nullptr && window != watched_[0]) watched_ = {window, watched_[0]};
  addresses_.clear();
  buffers.add_addresses_to_watch(addresses_);
  for (CheckedWindow* watched : watched_) {
    if (watched == nullptr) break;
    // Each is sure of one watchpoint.
    addresses_.resize(std::min(addresses_.size(), Watchpoints::kCount - 1));
    watched->own_accesses().add_addresses_to_watch(addresses_);
  }
  watchpoints_.discard_hits();
  watchpoints_.aim(addresses_, last_time_);
  thread_left = last_leave_ = passing_moment();
}

void ProcessChecker::poll(const Channel& flags) {
  acquire(flags, kLevelOfLoads);
  polled_ = flags;
}

Time ProcessChecker::tick() { return last_time_ = std::max(last_time_ + 1, clock_time()); }

Moment ProcessChecker::now() {
  first_movable_ = next_event();
  return passing_moment();
}

std::int64_t ProcessChecker::release(const Channel& channel, std::int64_t level) {
  append({channel, false, level, tick(), phase_});
  return next_event() - 1;
}

// A loop that polls repeats a few acquires, of which only the latest matter.
void ProcessChecker::acquire(const Channel& channel, std::int64_t level) {
  constexpr std::int64_t kLongestLoop = 8;
  const std::int64_t first = std::max({first_movable_, first_event_, next_event() - kLongestLoop});
  for (std::int64_t number = next_event() - 1; number >= first; --number) {
    const auto event = events_.begin() + (number - first_event_);
    if (!event->acquires || event->phase != phase_) break;
    if (event->channel != channel || event->level > level) continue;
    events_.erase(event);
    break;
  }
  append({channel, true, level, tick(), phase_});
  buffers.forget_signalled();
}

// Threads can leave collective calls in another order than other ranks do, so then the phases do
// not tell all.
void ProcessChecker::leave_collective(bool is_of_job) {
  if (is_of_job) ++phase_;
  if (!is_of_job || has_threads_) acquire({Medium::collective});
}

void ProcessChecker::append(const OrderEvent& event) {
  if (events_.size() == kMostEvents) {
    complete_since_ = events_.front().time;
    events_.pop_front();
    ++first_event_;
  }
  events_.push_back(event);
}

EventLog ProcessChecker::log_since(Time time, std::int64_t first_phase) const {
  const auto first = std::partition_point(
      events_.begin(), events_.end(), [=](const OrderEvent& event) { return event.time < time; });
  EventLog log{.first = first_event_ + (first - events_.begin()), .events = {first, events_.end()}};
  for (OrderEvent& event : log.events) event.phase -= first_phase;
  if (complete_since_ >= time) {
    log.complete_since = complete_since_;
    notice(
        "the checker drops history: it keeps a rank's latest 65536 synchronisations, and takes "
        "earlier accesses for ordered");
  }
  return log;
}

// Where order can pass unseen, so can other ranks' stores.
std::optional<std::uint64_t> ProcessChecker::comparing_round() {
  if (!is_blind && window_budget.allows(tick())) return round_;
  ++round_;
  return std::nullopt;
}

}  // namespace plumb::core::race
