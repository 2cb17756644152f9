#include "diagnosis/profile/window_recording.hpp"

#include "memory/heap.hpp"
#include "memory/own_memory.hpp"

namespace plumb::core {
namespace {

// Reading the clock twice would add more than a fiftieth to a call that is shorter.
constexpr std::int64_t kBriefCallNs = 2000;
constexpr std::uint64_t kCallsAlwaysTimed = 16;
constexpr std::uint64_t kCallsPerLongOne = 16;

bool is_misaligned(const End& end) {
  if (end.footprint.bytes == 0) return false;
  const std::optional<Element> element = end.shape.layout->element();
  // A padded pair's index field is less aligned than the pair, so its blocks prove nothing.
  return element && !info_of(*element).padded && end.alignment() < info_of(*element).alignment;
}

// Empty if there is none.
std::string_view misaligned_part(const Access& access) {
  if (is_misaligned(access.source)) return "origin buffer";
  if (is_misaligned(access.result)) return "result buffer";
  const std::optional<Element> element =
      access.bytes != 0 ? access.target.shape.layout->element() : std::nullopt;
  if (access.misaligned_target || (element && !info_of(*element).padded &&
                                   access.target_alignment < info_of(*element).alignment)) {
    return "target";
  }
  return access.bounced ? "buffer or target" : "";
}

}  // namespace

SiteKey MeasuredCall::site_key() const {
  SiteKey key{text_of(place), name, std::string(route ? name_of(route->transport) : "")};
  // The others are known by name alone: tcp has only messages, and cma has none.
  if (route && route->by_message && route->transport != TransportId::tcp) key.route += " messages";
  return key;
}

WindowRecording::Site& WindowRecording::count(const MeasuredCall& measured, int rank) {
  const bool is_to_peer = measured.route && measured.route->transport != TransportId::self;
  Site*& recent = recent_[(2 * measured.place + (is_to_peer ? 1 : 0)) % recent_.size()];
  if (recent == nullptr || recent->first.place != measured.place ||
      recent->first.name != measured.name || recent->first.route != measured.route) {
    recent = &sites_[{measured.place, address_of(measured.name), measured.route}];
  }
  Site& site = *recent;
  if (site.tally[Measure::calls]++ == 0) site.first = measured;
  if (measured.duration_ns) {
    const std::int64_t busy = *measured.duration_ns - measured.waiting_ns;
    ++site.timed_calls;
    if (busy > kBriefCallNs) {
      ++site.long_calls;
    } else {
      site.typical_ns = site.typical_ns == 0 ? busy : (3 * site.typical_ns + busy) / 4;
    }
  }
  site.tally[Measure::time_ns] +=
      measured.duration_ns.value_or(site.typical_ns + measured.waiting_ns);
  site.tally[Measure::waiting_ns] += measured.waiting_ns;
  if (measured.has_met_lock_holder) {
    ++site.tally[Measure::contended_calls];
    site.tally[Measure::contended_ns] += measured.waiting_ns;
    if (rank != Synchronization::kNoRank) site.contended_rank = rank;
  }
  return site;
}

bool WindowRecording::is_brief(const Site& site) {
  return site.timed_calls >= kCallsAlwaysTimed &&
         site.long_calls * kCallsPerLongOne <= site.timed_calls;
}

bool WindowRecording::add(const MeasuredCall& measured, const ObservedOperation& call,
                          bool is_neighbour) {
  const Access& access = call.access;
  const std::lock_guard lock(mutex_);
  Site& site = count(measured, call.operation.rank);
  site.tally[Measure::bytes] += access.bytes;
  if (const std::string_view part = misaligned_part(access); !part.empty()) {
    ++site.tally[Measure::misaligned_calls];
    site.misaligned_buffer = part;
  }
  if (is_neighbour && access.bytes != 0) {
    ++site.tally[Measure::neighbour_calls];
    site.tally[Measure::unmapped_calls] += call.is_mapped ? 0 : 1;
    site.tally[Measure::unmapped_bytes] += call.is_mapped ? 0 : access.bytes;
  }
  follows_flush_.store(false, std::memory_order_relaxed);
  flushes_.saw(call, measured.place);
  polling_.saw(call, site.tally);
  return is_brief(site);
}

bool WindowRecording::add(const MeasuredCall& measured, const Synchronization& call) {
  const std::lock_guard lock(mutex_);
  Site& site = count(measured, call.rank);
  const bool is_flush = is_any_flush(call.call);
  follows_flush_.store(is_flush, std::memory_order_relaxed);
  if (is_flush) {
    flush_sites_[measured.place % flush_sites_.size()].store(&site, std::memory_order_release);
  }
  if (const std::optional<PlaceId> put = flushes_.saw(call)) {
    ++site.tally[Measure::lone_flushes];
    site.flushed_put = put;
  }
  polling_.saw(call, site.tally);
  return is_brief(site);
}

void WindowRecording::add_traffic(ProcessId target, std::uint64_t bytes) {
  const std::lock_guard lock(mutex_);
  bytes_by_target_[target] += bytes;
}

void WindowRecording::add_memory(ConstBytes memory, PlaceId place) {
  if (memory.empty()) return;
  const MoveOutcome move = move_outcome_of(memory);
  if (move != MoveOutcome::moved && heap_contains(memory.data())) return;
  const std::lock_guard lock(mutex_);
  if (move == MoveOutcome::moved) {
    ++moved_ranges_;
  } else if (!private_memory_at_) {
    private_memory_at_ = place;
    if (is_refusal(move)) why_not_moved_ = explain(move);
  }
}

void WindowRecording::hand_in(WindowProfile& window,
                              std::map<ProcessId, std::uint64_t>& traffic) const {
  const std::lock_guard lock(mutex_);
  window.moved_ranges += moved_ranges_;
  if (private_memory_at_ && window.private_memory_at.empty()) {
    window.private_memory_at = text_of(*private_memory_at_);
    window.why_not_moved = why_not_moved_;
  }
  for (const auto& [key, site] : sites_) {
    SiteTally tally = site.tally;
    const std::uint64_t idle = site.idle_flushes.load(std::memory_order_relaxed);
    tally[Measure::calls] += idle;
    tally[Measure::time_ns] += idle * site.typical_ns;
    window.sites[site.first.site_key()].merge(
        {tally, site.flushed_put ? text_of(*site.flushed_put) : "",
         std::string(site.misaligned_buffer),
         site.contended_rank ? fmt::format("the lock of rank {}", *site.contended_rank) : ""});
  }
  for (const auto& [target, bytes] : bytes_by_target_) traffic[target] += bytes;
}

}  // namespace plumb::core
