#pragma once

#include <array>
#include <atomic>
#include <map>
#include <mutex>
#include <tuple>

#include "base/program_call.hpp"
#include "diagnosis/profile/habits.hpp"
#include "diagnosis/profile/profile.hpp"

namespace plumb::core {

// How an operation travelled.
struct RouteTaken {
  TransportId transport = TransportId::self;
  bool by_message = false;

  auto operator<=>(const RouteTaken&) const = default;
};

// One call, as the profiler has measured it.
struct MeasuredCall {
  SiteKey site_key() const;

  PlaceId place = kUnknownPlace;
  const char* name = "";
  std::optional<RouteTaken> route;
  std::optional<std::int64_t> duration_ns;  // Unless it was not timed.
  std::int64_t waiting_ns = 0;
  bool has_met_lock_holder = false;
};

// What one process has done with one window, by call site. Thread-safe, under a lock of its own.
class WindowRecording {
 public:
  // These two return whether the site's calls are so brief that the next few need not be timed.
  // `is_neighbour`: the target is another rank that could map this one's memory.
  bool add(const MeasuredCall& measured, const ObservedOperation& call, bool is_neighbour);
  bool add(const MeasuredCall& measured, const Synchronization& call);
  // Counts a flush that will not wait, without the lock, if it follows a flush and comes from the
  // site's first thread, unless `is_timed()`. Returns whether it did.
  bool try_add_idle_flush(PlaceId place, const char* name, auto is_timed) {
    // Acquire: pairs with the release in add(), after which `first` stays as it is.
    Site* site = flush_sites_[place % flush_sites_.size()].load(std::memory_order_acquire);
    if (!follows_flush_.load(std::memory_order_relaxed) || site == nullptr ||
        site->first.place != place || site->first.name != name || site->thread != &program_call ||
        is_timed()) {
      return false;
    }
    const std::uint64_t count = site->idle_flushes.load(std::memory_order_relaxed);
    site->idle_flushes.store(count + 1, std::memory_order_relaxed);
    return true;
  }
  void add_traffic(ProcessId target, std::uint64_t bytes);
  void add_memory(ConstBytes memory, PlaceId place);

  // Adds all of it to `window` and `traffic`.
  void hand_in(WindowProfile& window, std::map<ProcessId, std::uint64_t>& traffic) const;

 private:
  using Key = std::tuple<PlaceId, std::uintptr_t, std::optional<RouteTaken>>;
  struct Site {
    MeasuredCall first;
    const ProgramCall* thread = &program_call;    // Names the thread that made the site.
    std::atomic<std::uint64_t> idle_flushes = 0;  // That thread's. Not in the tally.
    SiteTally tally;
    std::uint64_t timed_calls = 0;
    std::uint64_t long_calls = 0;  // Of the timed ones.
    std::int64_t typical_ns = 0;   // Of a brief call, without waiting.
    std::optional<PlaceId> flushed_put;
    std::string_view misaligned_buffer;
    std::optional<int> contended_rank;
  };

  Site& count(const MeasuredCall& measured, int rank);
  static bool is_brief(const Site& site);

  // Written under the lock.
  std::atomic<bool> follows_flush_ = false;
  std::array<std::atomic<Site*>, 8> flush_sites_{};

  mutable std::mutex mutex_;
  std::array<Site*, 32> recent_{};  // Spares most calls the search of `sites_`.
  FlushHabit flushes_;
  PollingHabit polling_;
  std::map<Key, Site> sites_;
  std::map<ProcessId, std::uint64_t> bytes_by_target_;
  std::optional<PlaceId> private_memory_at_;
  std::uint64_t moved_ranges_ = 0;
  std::string_view why_not_moved_;
};

}  // namespace plumb::core
