#include "diagnosis/profile/advice.hpp"

#include <map>

#include "base/alignment.hpp"
#include "diagnosis/profile/table.hpp"

namespace plumb::core {
namespace {

constexpr std::size_t kMostAdvice = 12;

// docs/debugging.md lists these thresholds. Below them a change would gain next to nothing.
constexpr std::uint64_t kLeastRepeats = 16;
constexpr std::uint64_t kLeastUnmappedBytes = kMiB;
constexpr std::uint64_t kLeastContendedNs = 10'000'000;
constexpr std::uint64_t kLeastFlagPolls = 8;
constexpr std::uint64_t kLeastRepeatedSyncs = 64;
constexpr std::uint64_t kSyncsPerFlag = 4;

using AdviceByTime = std::multimap<std::uint64_t, std::string, std::greater<>>;

// Advises on one window, in the words of its front door.
class Adviser {
 public:
  Adviser(const WindowProfile& window, AdviceByTime& advice)
      : window_(window), total_(window.total()), advice_(advice) {}

  void advise() {
    on_memory();
    // A line gets its advice once, whatever the routes.
    std::map<SiteKey, SiteProfile> lines;
    for (const auto& [key, site] : window_.sites) lines[{key.place, key.call, ""}].merge(site);
    for (const auto& [key, site] : lines) {
      on_flushes(key, site);
      on_lock(key, site);
      on_alignment(key, site);
      on_flag(key, site.tally);
    }
  }

 private:
  bool is_mpi() const { return window_.door == FrontDoor::mpi; }

  void add(const SiteKey& key, std::uint64_t time_ns, std::string_view text) {
    advice_.emplace(time_ns, fmt::format("{}: {} {}", key.place, key.call, text));
  }

  void on_memory() {
    const std::uint64_t calls = total_[Measure::unmapped_calls];
    if (window_.private_memory_at.empty() || calls * 10 < total_[Measure::neighbour_calls] ||
        (calls < kLeastRepeats && total_[Measure::unmapped_bytes] < kLeastUnmappedBytes)) {
      return;
    }
    const SiteKey* busiest = nullptr;
    std::uint64_t most = 0;
    for (const auto& [key, site] : window_.sites) {
      if (site.tally[Measure::unmapped_calls] <= most) continue;
      most = site.tally[Measure::unmapped_calls];
      busiest = &key;
    }
    if (busiest == nullptr) return;
    advice_.emplace(
        total_[Measure::time_ns],
        fmt::format("{}: ranks of the same node cannot map the memory that this line exposes, "
                    "which slowed {} (most at {}); take that memory from {}{}, and small "
                    "operations get up to 50 times faster",
                    window_.private_memory_at, count_text(calls, "operation"), busiest->place,
                    is_mpi() ? "MPI_Alloc_mem" : "plumb_alloc",
                    window_.why_not_moved.empty() ? " or set PLUMB_MAP_OWN_MEMORY=1" : ""));
  }

  void on_flushes(const SiteKey& key, const SiteProfile& site) {
    const std::uint64_t flushes = site.tally[Measure::lone_flushes];
    if (flushes < kLeastRepeats || flushes * 2 < site.tally[Measure::calls]) return;
    add(key, site.tally[Measure::time_ns],
        fmt::format("follows every small put of {}, {} times in a row; unless the target needs "
                    "each at once, issue all the puts and flush once, after the loop",
                    site.flushed_put, flushes));
  }

  void on_lock(const SiteKey& key, const SiteProfile& site) {
    const std::uint64_t calls = site.tally[Measure::contended_calls];
    const std::uint64_t waited = site.tally[Measure::contended_ns];
    const bool is_frequent = calls >= kLeastRepeats && calls * 10 >= site.tally[Measure::calls];
    const bool is_long = waited >= kLeastContendedNs && waited * 4 >= site.tally[Measure::time_ns];
    if (!is_frequent && !is_long) return;
    add(key, waited,
        fmt::format("found {} contended in {} of {}, and waited {}; hold it for less time, or take "
                    "a shared lock and update with atomics such as {}",
                    site.contended_lock.empty() ? "a lock" : site.contended_lock, calls,
                    count_text(site.tally[Measure::calls], "call"), duration_text(waited),
                    is_mpi() ? "MPI_Fetch_and_op" : "plumb_fetch_and_op"));
  }

  void on_alignment(const SiteKey& key, const SiteProfile& site) {
    const std::uint64_t calls = site.tally[Measure::misaligned_calls];
    if (calls == 0) return;
    add(key, site.tally[Measure::time_ns],
        fmt::format("had a misaligned {} in {}; {} (PLUMB_AUDIT=1 tells more)",
                    site.misaligned_buffer, count_text(calls, "call"),
                    site.misaligned_buffer == "target"
                        ? "make the window's base and the displacement multiples of the element"
                        : "align it, with alignas or an aligned allocation"));
  }

  // Syncs in a row are a flag loop only if somebody writes single words, and far fewer of them.
  void on_flag(const SiteKey& key, const SiteTally& tally) {
    const std::uint64_t reads = tally[Measure::flag_reads];
    const std::uint64_t syncs = tally[Measure::repeated_syncs];
    const std::uint64_t flags = total_[Measure::word_writes];
    const bool is_loop = reads >= kLeastFlagPolls || (syncs >= kLeastRepeatedSyncs && flags > 0 &&
                                                      syncs >= kSyncsPerFlag * flags);
    if (!is_loop || (reads + syncs) * 2 < tally[Measure::calls]) return;
    add(key, tally[Measure::time_ns],
        fmt::format("polls a flag in a loop, {} times; have the writer raise a signal with {}, and "
                    "wait for it here with {}",
                    reads + syncs, is_mpi() ? "plumb_mpi_put_signal" : "plumb_put_signal",
                    is_mpi() ? "plumb_mpi_signal_wait" : "plumb_signal_wait"));
  }

  const WindowProfile& window_;
  SiteTally total_;
  AdviceByTime& advice_;
};

}  // namespace

std::vector<std::string> advice_lines(const Profile& profile) {
  AdviceByTime advice;
  for (const auto& [title, window] : profile.windows) Adviser(window, advice).advise();
  std::vector<std::string> lines;
  for (const auto& [time, text] : advice) {
    if (lines.size() == kMostAdvice) {
      lines.push_back(fmt::format("  and {} more, about less time", advice.size() - kMostAdvice));
      break;
    }
    lines.push_back("  advice: " + text);
  }
  return lines;
}

}  // namespace plumb::core
