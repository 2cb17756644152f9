#include "diagnosis/check/journal.hpp"

#include <algorithm>

#include "diagnosis/check/reporter.hpp"

namespace plumb::core::race {
namespace {

constexpr std::size_t kMostJournalBytes = 16 * kMiB;
constexpr std::size_t kMostBytesOfAllJournals = 64 * kMiB;
// A review has the events since the last but one, so it can follow a carrier only so long.
constexpr int kReviewsWithCarrier = 2;

constinit std::size_t bytes_of_all_journals = 0;

std::size_t weight_of(const AccessRecord& record) {
  return sizeof record + record.runs.size() * sizeof(Run) + record.data.size();
}

}  // namespace

void Journal::clear() {
  fetches_.clear();
  writes_.clear();
  carried_ = {};
  closed_ = {};
  landed_ = 0;
  set_bytes(0);
}

void Journal::note_loss() {
  has_dropped_ = true;
  notice(
      "the checker drops history: a window has had more accesses since its last review than the "
      "checker keeps, so races with the earlier ones go unseen");
}

void Journal::open(AccessRecord record, std::uint64_t serial, bool fetches) {
  make_room(record);
  std::deque<Entry>& entries = (fetches ? fetches_ : writes_)[record.target];
  // Threads can come in another order than that of their serial numbers.
  auto next = entries.end();
  while (fetches && next != entries.begin() && std::prev(next)->serial > serial) --next;
  entries.insert(next, {std::move(record), serial});
}

void Journal::add(AccessRecord record) {
  make_room(record);
  closed_.push_back(std::move(record));
}

const AccessRecord* Journal::any_active_operation() const {
  for (const ByTarget* open : {&fetches_, &writes_}) {
    for (const auto& [target, entries] : *open) {
      if (entries.back().record.is_active) return &entries.back().record;
    }
  }
  return nullptr;
}

void Journal::complete_fetches(std::optional<int> target, Moment now) {
  complete(fetches_, target, now);
}

void Journal::complete_writes(std::optional<int> target, Moment now) {
  complete(writes_, target, now);
}

void Journal::complete(ByTarget& open, std::optional<int> target, Moment now) {
  const auto [first, last] =
      target ? open.equal_range(*target) : std::pair(open.begin(), open.end());
  for (auto group = first; group != last; ++group) {
    for (Entry& entry : group->second) {
      entry.record.end = now;
      closed_.push_back(std::move(entry.record));
    }
  }
  open.erase(first, last);
}

void Journal::complete_fetch(int target, std::uint64_t serial, Moment now) {
  const auto group = fetches_.find(target);
  if (group == fetches_.end()) return;
  std::deque<Entry>& entries = group->second;
  const auto entry = std::partition_point(entries.begin(), entries.end(),
                                          [=](const Entry& e) { return e.serial < serial; });
  if (entry == entries.end() || entry->serial != serial) return;
  entry->record.end = now;
  closed_.push_back(std::move(entry->record));
  entries.erase(entry);
  if (entries.empty()) fetches_.erase(group);
}

void Journal::carry_writes(int target, std::int64_t carrier, bool ends_epoch) {
  const auto group = writes_.find(target);
  if (group == writes_.end()) return;
  // Those before the last one that an earlier call has marked have a carrier.
  for (auto entry = group->second.rbegin(); entry != group->second.rend(); ++entry) {
    if (entry->record.is_followed && !ends_epoch) break;
    entry->record.is_followed = true;
    entry->record.carriers.push_back(carrier);
  }
  if (!ends_epoch) return;
  std::move(group->second.begin(), group->second.end(), std::back_inserter(carried_));
  writes_.erase(group);
}

void Journal::note_landing(Time now) {
  for (; landed_ < closed_.size(); ++landed_) {
    closed_[landed_].latest = std::min(closed_[landed_].latest, now);
  }
}

void Journal::deny_changes(Time since, PlaceId place) {
  for (auto record = closed_.rbegin(); record != closed_.rend(); ++record) {
    if (record->deed != Deed::change) continue;
    if (record->latest < since) break;
    record->is_denied = true;
    record->denial = place;
  }
}

std::vector<AccessRecord> Journal::testify() {
  std::vector<AccessRecord> records = std::exchange(closed_, {});
  landed_ = 0;
  std::size_t kept = 0;
  const auto copy = [&](Entry& entry) {
    records.push_back(entry.record);
    kept += weight_of(entry.record);
    if (!entry.record.carriers.empty() && ++entry.reviews >= kReviewsWithCarrier) {
      entry.record.only_explains = true;
    }
  };
  for (ByTarget* open : {&fetches_, &writes_}) {
    for (auto& [target, entries] : *open) std::for_each(entries.begin(), entries.end(), copy);
  }
  std::for_each(carried_.begin(), carried_.end(), copy);
  std::erase_if(carried_, [](const Entry& entry) { return entry.reviews > kReviewsWithCarrier; });
  set_bytes(kept);
  return records;
}

void Journal::make_room(const AccessRecord& record) {
  const std::size_t weight = weight_of(record);
  if (bytes_ + weight > kMostJournalBytes ||
      bytes_of_all_journals + weight > kMostBytesOfAllJournals) {
    note_loss();
    clear();
  }
  set_bytes(bytes_ + weight);
}

void Journal::set_bytes(std::size_t bytes) {
  bytes_of_all_journals += bytes - bytes_;
  bytes_ = bytes;
}

}  // namespace plumb::core::race
