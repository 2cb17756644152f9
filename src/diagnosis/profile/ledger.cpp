#include "diagnosis/profile/ledger.hpp"

#include <algorithm>

#include "base/settings.hpp"
#include "diagnosis/window_title.hpp"

namespace plumb::core {
namespace {

// 7 MB in a rank, and a file of 100 MB.
constexpr std::size_t kMostTracedInRank = std::size_t{1} << 16;
constexpr std::size_t kMostTracedInJob = std::size_t{1} << 19;
// A program may give each of its windows a name of its own.
constexpr std::size_t kMostTitles = 1024;

void update_title(ProfiledWindow& window) {
  *window.title = window_title(window.hints().name, text_of(window.made_at));
}

}  // namespace

// Never destroyed: the report may be written after static objects are gone.
Ledger& Ledger::of_process() {
  static auto& ledger = *new Ledger;
  return ledger;
}

void Ledger::open(ProfiledWindow& window, ProcessId process) {
  const std::lock_guard lock(mutex_);
  activity_.process = process;
  update_title(window);
  open_.insert(&window);
}

void Ledger::settle_title(ProfiledWindow& window) {
  const std::lock_guard lock(mutex_);
  update_title(window);
}

void Ledger::close(ProfiledWindow& window) {
  const std::lock_guard lock(mutex_);
  if (open_.erase(&window) != 0 && !is_taken_) fold(window);
}

void Ledger::fold(const ProfiledWindow& window) {
  const bool has_room = sums_.windows.size() < kMostTitles || sums_.windows.contains(*window.title);
  WindowProfile& sum =
      sums_.windows[has_room ? *window.title : window_title("", text_of(window.made_at))];
  sum.door = window.door;
  sum.windows += window.is_first_rank ? 1 : 0;
  window.recording.hand_in(sum, activity_.bytes_by_target);
}

void Ledger::trace(TracedCall call) {
  const std::lock_guard lock(mutex_);
  if (traced_.size() == kMostTracedInRank) keep_longest(kMostTracedInRank / 2);
  if (call.event.duration_ns < shortest_traced_ns_) {
    ++sums_.untraced_calls;
  } else {
    traced_.push_back(std::move(call));
  }
}

void Ledger::keep_longest(std::size_t count) {
  if (traced_.size() <= count) return;
  const auto end = traced_.begin() + static_cast<std::ptrdiff_t>(count);
  std::nth_element(traced_.begin(), end, traced_.end(), [](const auto& one, const auto& other) {
    return one.event.duration_ns > other.event.duration_ns;
  });
  shortest_traced_ns_ = end->event.duration_ns + 1;
  sums_.untraced_calls += traced_.size() - count;
  traced_.erase(end, traced_.end());
}

bool Ledger::has_windows() {
  const std::lock_guard lock(mutex_);
  return !is_taken_ && (!open_.empty() || !sums_.windows.empty());
}

Profile Ledger::take(int rank, int job_size, bool asks_windows) {
  const std::lock_guard lock(mutex_);
  if (std::exchange(is_taken_, true)) return {};
  for (ProfiledWindow* window : open_) {
    if (asks_windows) update_title(*window);
    fold(*window);
  }
  keep_longest(kMostTracedInJob / job_size);
  std::map<TraceLabel, std::uint32_t> labels;
  for (TracedCall& call : std::exchange(traced_, {})) {
    const auto [label, is_new] = labels.try_emplace({*call.window, call.measured.site_key()},
                                                    static_cast<std::uint32_t>(labels.size()));
    if (is_new) activity_.labels.push_back(label->first);
    call.event.label = label->second;
    activity_.events.push_back(call.event);
  }
  activity_.rank = rank;
  sums_.ranks = 1;
  sums_.trace_file = settings()->profile_trace;
  sums_.picture_file = settings()->profile_picture;
  if (!sums_.trace_file.empty() || !sums_.picture_file.empty()) {
    sums_.activities.push_back(std::exchange(activity_, {}));
  }
  return std::exchange(sums_, {});
}

}  // namespace plumb::core
