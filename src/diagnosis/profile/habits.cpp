#include "diagnosis/profile/habits.hpp"

#include <algorithm>
#include <cstring>

#include "base/settings.hpp"

namespace plumb::core {
namespace {

constexpr std::uint64_t kSmallPutBytes = kKiB;
constexpr std::uint64_t kFlagBytes = 8;
constexpr std::uint64_t kLeastFlagReads = 4;

bool completes_reads_of(const Synchronization& call, int rank) {
  using Call = Synchronization::Call;
  return (is_any_flush(call.call) || call.call == Call::unlock || call.call == Call::unlock_all) &&
         (call.rank == Synchronization::kNoRank || call.rank == rank);
}

// Programs also read by adding zero.
bool only_reads_a_word(const Access& access) {
  if (!access.fetches() || access.bytes > kFlagBytes || !access.result.footprint.contiguous) {
    return false;
  }
  if (!access.sends()) return true;
  return access.verb == Verb::get_accumulate && access.op == Op::sum &&
         access.source.footprint.contiguous &&
         std::ranges::all_of(ConstBytes(access.source.first(), access.bytes),
                             [](std::byte byte) { return byte == std::byte{}; });
}

}  // namespace

void FlushHabit::saw(const ObservedOperation& call, PlaceId place) {
  const Access& access = call.access;
  const bool is_small_put = !access.fetches() && !access.signal && access.bytes <= kSmallPutBytes;
  ++operations_;
  latest_ = is_small_put ? std::optional(Put{place, call.operation.rank}) : std::nullopt;
}

std::optional<PlaceId> FlushHabit::saw(const Synchronization& call) {
  const std::uint64_t operations = std::exchange(operations_, 0);
  const bool is_flush = is_any_flush(call.call);
  if (is_flush && operations == 0) return std::nullopt;
  const std::optional<Put> before =
      std::exchange(flushed_, is_flush && operations == 1 ? latest_ : std::nullopt);
  if (!before || !flushed_) return std::nullopt;
  if (before->place != flushed_->place && before->rank == flushed_->rank) return std::nullopt;
  return flushed_->place;
}

void PollingHabit::take_value(Word& word, ConstBytes result) {
  std::uint64_t value = 0;
  std::memcpy(&value, result.data(), result.size());
  if (std::exchange(word.value, value) != value) {
    if (word.reads >= kLeastFlagReads) (*word.site)[Measure::flag_reads] += word.reads;
    word.reads = 0;
  }
  ++word.reads;
}

void PollingHabit::saw(const ObservedOperation& call, SiteTally& site) {
  const Access& access = call.access;
  pending_.reset();
  last_sync_ = nullptr;
  if (!only_reads_a_word(access)) {
    const bool may_set_flag = !access.signal && (!access.fetches() || access.op == Op::replace);
    if (may_set_flag && access.bytes <= kFlagBytes) ++site[Measure::word_writes];
    if (std::exchange(has_words_, false)) words_ = {};
    return;
  }
  const int rank = call.operation.rank;
  const auto slot = static_cast<std::uint64_t>(access.offset) / sizeof(std::int32_t);
  Word& word = words_[(slot + slot / words_.size() + rank) % words_.size()];
  if (word.site != &site || word.rank != rank || word.offset != access.offset) {
    word = {.site = &site, .rank = rank, .offset = access.offset};
  }
  has_words_ = true;
  const ConstBytes result(access.result.first(), access.bytes);
  if (call.is_mapped || call.ending == Ending::call) {
    take_value(word, result);
  } else if (!access.has_request && !settings()->check) {  // The checker watches that buffer.
    pending_ = {&word, result, std::this_thread::get_id()};
  }
}

void PollingHabit::saw(const Synchronization& call, SiteTally& site) {
  // The buffer must last until this call returns, if nothing else can have completed the read.
  if (pending_ && completes_reads_of(call, pending_->word->rank) &&
      pending_->thread == std::this_thread::get_id()) {
    take_value(*pending_->word, pending_->result);
  }
  pending_.reset();
  const bool is_sync = call.call == Synchronization::Call::sync;
  if (std::exchange(last_sync_, is_sync ? &site : nullptr) == &site) {
    ++site[Measure::repeated_syncs];
  }
}

}  // namespace plumb::core
