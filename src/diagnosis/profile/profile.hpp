#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/bytes.hpp"
#include "base/names.hpp"
#include "base/status.hpp"
#include "diagnosis/profile/tally.hpp"
#include "window/access/arguments.hpp"

// What PLUMB_PROFILE has found on some ranks, in terms that mean the same in every process. Plain
// values, which merge as they travel to the rank that reports.

namespace plumb::core {

struct SiteKey {
  std::string place;
  std::string call;
  std::string route;  // Empty for a synchronization.

  auto operator<=>(const SiteKey&) const = default;
};

// The texts are examples, from the first rank that has one.
struct SiteProfile {
  void merge(const SiteProfile& other);

  SiteTally tally;
  std::string flushed_put;        // The place of a put that was flushed alone.
  std::string misaligned_buffer;  // "origin buffer", "result buffer" or "target".
  std::string contended_lock;     // "the lock of rank 3".
};

// All the windows of one name, or all the nameless ones from one line.
struct WindowProfile {
  void merge(const WindowProfile& other);
  SiteTally total() const;

  FrontDoor door = FrontDoor::native;
  std::uint64_t windows = 0;
  std::uint64_t moved_ranges = 0;  // By PLUMB_MAP_OWN_MEMORY.
  std::string private_memory_at;   // Where memory that peers cannot map was given to the window.
  std::string why_not_moved;       // If a move was asked for.
  std::map<SiteKey, SiteProfile> sites;
};

struct TraceEvent {
  std::int64_t start_ns = 0;  // By the wall clock, which nodes have in common.
  std::int64_t duration_ns = 0;
  std::int64_t waiting_ns = 0;
  std::uint64_t bytes = 0;
  std::int32_t target = -1;
  std::int32_t thread = 0;
  std::uint32_t label = 0;  // Its place in `labels`.
};

struct TraceLabel {
  std::string window;
  SiteKey site;

  auto operator<=>(const TraceLabel&) const = default;
};

// What only the trace and the picture need.
struct RankActivity {
  int rank = 0;  // In the job.
  ProcessId process{};
  std::map<ProcessId, std::uint64_t> bytes_by_target;
  std::vector<TraceLabel> labels;
  std::vector<TraceEvent> events;
};

struct Profile {
  ByteString encode() const;
  Status merge(ConstBytes encoded);

  std::uint64_t ranks = 0;
  std::uint64_t untraced_calls = 0;
  std::string trace_file;  // Empty if it is not wanted.
  std::string picture_file;
  std::map<std::string, WindowProfile> windows;  // By their title.
  std::vector<RankActivity> activities;
};

}  // namespace plumb::core
