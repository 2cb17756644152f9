#include "diagnosis/check/pending_buffers.hpp"

#include <algorithm>

#include "base/status.hpp"
#include "diagnosis/check/reporter.hpp"

namespace plumb::core::race {
namespace {

constexpr std::size_t kMostPendingBuffers = 256;
constexpr std::size_t kLongestBufferCopy = 4 * kMiB;
constexpr std::size_t kMostBytesOfBufferCopies = 32 * kMiB;
constexpr std::size_t kMostWatchedBuffers = 2;
constexpr std::size_t kMostBlockComparisons = 4096;

using Span = std::pair<std::int64_t, std::int64_t>;

// The first bytes of [from, to) that lie in the run.
std::optional<Span> overlap_with(const Run& run, std::int64_t from, std::int64_t to) {
  const auto block = static_cast<std::int64_t>(run.block);
  const std::int64_t gap = from - run.offset - block;
  const std::int64_t index = gap < 0 || run.stride == 0 ? 0 : gap / run.stride + 1;
  if (static_cast<std::uint64_t>(index) >= run.count) return std::nullopt;
  const std::int64_t start = run.offset + index * run.stride;
  const Span common(std::max(from, start), std::min(to, start + block));
  return common.first < common.second ? std::optional(common) : std::nullopt;
}

std::optional<Span> overlap_of(const PendingBuffer& a, const PendingBuffer& b) {
  if (a.end <= b.first || b.end <= a.first) return std::nullopt;
  std::size_t comparisons = 0;
  for (const Run& run : a.runs) {
    for (std::uint64_t block = 0; block < run.count; ++block) {
      const std::int64_t from = wrapping_step(run.offset, block, run.stride);
      for (const Run& other : b.runs) {
        if (++comparisons > kMostBlockComparisons) return std::nullopt;
        if (auto common = overlap_with(other, from, wrapping_add(from, run.block))) return common;
      }
    }
  }
  return std::nullopt;
}

// The first bytes that differ from the copy.
std::optional<Span> change_in(const PendingBuffer& buffer) {
  if (buffer.copy.empty()) return std::nullopt;
  ByteString now = buffer.copy;
  if (!read_memory(buffer.first, now) || now == buffer.copy) return std::nullopt;
  const auto is_changed = [&](std::int64_t at) {
    return at < std::ssize(now) && now[at] != buffer.copy[at] &&
           covers(buffer.runs, buffer.first + at);
  };
  for (std::int64_t from = 0; from < std::ssize(now); ++from) {
    if (!is_changed(from)) continue;
    std::int64_t to = from;
    while (is_changed(to)) ++to;
    return Span(buffer.first + from, buffer.first + to);
  }
  return std::nullopt;
}

void report_use(const PendingBuffer& buffer, Party user, Span bytes) {
  const std::string action = action_of(buffer.verb);
  add_once(
      *buffer.findings,
      {.rule = Rule::buffer_in_use,
       .first = {buffer.rank, buffer.place, action},
       .second = std::move(user),
       .problem = fmt::format("the {} of the {} is {} before that is complete",
                              buffer.is_result ? "result" : "source", action,
                              buffer.is_result ? "used" : "changed"),
       .remedy = "complete it first: call MPI_Win_flush_local, MPI_Wait on its request, or the "
                 "call that ends its epoch",
       .owner = buffer.rank,
       .from = bytes.first - buffer.first,
       .to = bytes.second - buffer.first});
}

}  // namespace

void add_once(std::vector<Finding>& findings, Finding finding) {
  const auto is_same = [&](const Finding& known) {
    return known.first.place == finding.first.place && known.second.place == finding.second.place &&
           known.problem == finding.problem;
  };
  if (std::none_of(findings.begin(), findings.end(), is_same))
    findings.push_back(std::move(finding));
}

void PendingBuffers::add(PendingBuffer buffer, bool may_copy) {
  for (PendingBuffer& earlier : buffers_) {
    if (!earlier.is_result && !buffer.is_result) continue;
    const std::optional<Span> common = overlap_of(earlier, buffer);
    if (!common) continue;
    drop_copy(earlier);
    if (earlier.findings == buffer.findings && earlier.serial == buffer.serial) continue;
    report_use(earlier, {earlier.rank, buffer.place, action_of(buffer.verb)}, *common);
  }
  if (buffers_.size() == kMostPendingBuffers) {
    notice("the checker drops history: it follows the buffers of the latest 256 operations only");
    drop_copy(buffers_.front());
    buffers_.pop_front();
  }
  if (may_copy) {
    buffer.copy.resize(std::min({static_cast<std::size_t>(buffer.end - buffer.first),
                                 kLongestBufferCopy, kMostBytesOfBufferCopies - copied_bytes_}));
    if (!read_memory(buffer.first, buffer.copy)) buffer.copy = {};
    copied_bytes_ += buffer.copy.size();
  }
  buffers_.push_back(std::move(buffer));
}

void PendingBuffers::complete(const Selection& selection, PlaceId place) {
  remove_if([&](const PendingBuffer& buffer) {
    if (buffer.findings != selection.findings ||
        buffer.target != selection.target.value_or(buffer.target) ||
        buffer.serial != selection.serial.value_or(buffer.serial)) {
      return false;
    }
    if (const std::optional<Span> changed = change_in(buffer)) {
      const bool is_placed = buffer.touched_by.size() == 1 && changed->first - buffer.first < 4;
      report_use(buffer,
                 {buffer.rank, is_placed ? place_of_instruction(buffer.touched_by[0]) : place,
                  "store", !is_placed},
                 *changed);
    }
    return true;
  });
}

bool PendingBuffers::has_any_of(const std::vector<Finding>* findings) const {
  return std::any_of(buffers_.begin(), buffers_.end(),
                     [=](const PendingBuffer& buffer) { return buffer.findings == findings; });
}

void PendingBuffers::forget(const std::vector<Finding>* findings) {
  remove_if([=](const PendingBuffer& buffer) { return buffer.findings == findings; });
}

void PendingBuffers::forget_signalled() {
  remove_if([](const PendingBuffer& buffer) { return buffer.is_signalled; });
}

void PendingBuffers::note(std::span<const Hit> hits) {
  for (const Hit& hit : hits) {
    for (PendingBuffer& buffer : buffers_) {
      if (hit.address != static_cast<std::uintptr_t>(buffer.first)) continue;
      if (buffer.is_result) {
        report_use(buffer, {buffer.rank, place_of_instruction(hit.instruction), "load or store"},
                   {buffer.first, buffer.first + 1});
        drop_copy(buffer);
      } else if (buffer.touched_by.size() < 2) {
        buffer.touched_by.push_back(hit.instruction);
      }
    }
  }
}

void PendingBuffers::note_send(std::uintptr_t address, PlaceId place) {
  const auto byte = static_cast<std::int64_t>(address);
  for (const PendingBuffer& buffer : buffers_) {
    if (!buffer.is_result || !covers(buffer.runs, byte)) continue;
    report_use(buffer, {buffer.rank, place, "send"}, {byte, byte + 1});
  }
}

// Results come first. A watchpoint on a source only tells where a store was.
void PendingBuffers::add_addresses_to_watch(std::vector<std::uintptr_t>& addresses) const {
  for (const bool is_result : {true, false}) {
    for (const PendingBuffer& buffer : buffers_) {
      if (addresses.size() == kMostWatchedBuffers) return;
      const auto address = static_cast<std::uintptr_t>(buffer.first);
      if (buffer.is_result == is_result && covers(buffer.runs, buffer.first) &&
          std::count(addresses.begin(), addresses.end(), address) == 0) {
        addresses.push_back(address);
      }
    }
  }
}

template <class Predicate>
void PendingBuffers::remove_if(Predicate predicate) {
  std::erase_if(buffers_, [&](const PendingBuffer& buffer) {
    if (!predicate(buffer)) return false;
    copied_bytes_ -= buffer.copy.size();
    return true;
  });
}

void PendingBuffers::drop_copy(PendingBuffer& buffer) {
  copied_bytes_ -= std::exchange(buffer.copy, {}).size();
}

}  // namespace plumb::core::race
