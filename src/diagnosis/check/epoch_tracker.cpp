#include "diagnosis/check/epoch_tracker.hpp"

#include <utility>

namespace plumb::core::race {
namespace {

constexpr int kMostRanksOfRecordedLockAll = 64;

}  // namespace

AccessRecord EpochTracker::record(Deed deed, int target, PlaceId place, Moment begin) const {
  AccessRecord made;
  made.deed = deed;
  made.origin = rank_;
  made.target = target;
  made.place = place;
  made.begin = begin;
  made.earliest = begin.time;
  if (const AccessRecord* lock = lock_on(target)) {
    made.hold = lock->hold;
    made.no_check = lock->no_check;
  }
  return made;
}

const AccessRecord* EpochTracker::lock_on(int target) const {
  auto lock = locks_.find(target);
  if (lock == locks_.end()) lock = locks_.find(kAny);
  return lock != locks_.end() ? &lock->second : nullptr;
}

void EpochTracker::before_fence(Assertions assertions, PlaceId place) {
  if (assertions.no_store) journal_.deny_changes(synchronized_at_, place);
  no_succeed_at_ = assertions.no_succeed ? std::optional(place) : std::nullopt;
}

void EpochTracker::after_fence(Assertions assertions, PlaceId place, Moment met) {
  if (assertions.no_put && !assertions.no_succeed) promise_no_put(place, met);
  synchronized_at_ = met.time;
}

void EpochTracker::promise_no_put(PlaceId place, Moment from) {
  exposure_.push_back(record(Deed::no_put, rank_, place, from));
  exposure_.back().runs = {{0, static_cast<std::uint64_t>(kNever), 1, 0}};
}

void EpochTracker::close_exposure(ProcessChecker& process) {
  for (AccessRecord& open : exposure_) {
    open.end = process.now();
    journal_.add(std::move(open));
  }
  exposure_.clear();
}

void EpochTracker::before_post(ProcessChecker& process, const Synchronization& call,
                               PlaceId place) {
  if (call.assertions.no_store) journal_.deny_changes(synchronized_at_, place);
  const Moment now = process.now();
  synchronized_at_ = now.time;
  if (call.assertions.no_put) promise_no_put(place, now);
  for (const int origin : call.group) {
    AccessRecord post = record(Deed::post, rank_, place, now);
    post.no_check = call.assertions.no_check;
    post.serial = ++posts_[origin];
    post.runs = {{origin, 1, 1, 0}};
    exposure_.push_back(std::move(post));
    process.release(channel(Medium::post, origin, rank_));
  }
}

void EpochTracker::after_start(ProcessChecker& process, const Synchronization& call,
                               PlaceId place) {
  no_succeed_at_.reset();
  for (const int target : call.group) {
    AccessRecord start = record(Deed::start, target, place, process.now());
    start.no_check = call.assertions.no_check;
    start.serial = ++starts_[target];
    start.runs = {{rank_, 1, 1, 0}};
    journal_.add(std::move(start));
    started_.push_back(target);
    process.acquire(channel(Medium::post, rank_, target));
  }
}

// A write is complete at its target only when that has waited.
void EpochTracker::before_complete(ProcessChecker& process) {
  for (const int target : std::exchange(started_, {})) {
    journal_.carry_writes(target, process.release(channel(Medium::complete, target, rank_)), true);
  }
}

void EpochTracker::after_wait(ProcessChecker& process) {
  for (const AccessRecord& post : exposure_) {
    if (post.deed != Deed::post) continue;
    process.acquire(channel(Medium::complete, rank_, post.runs[0].offset));
  }
  close_exposure(process);
  synchronized_at_ = process.tick();
}

void EpochTracker::take_lock(ProcessChecker& process, int target, Hold hold) const {
  process.acquire(channel(Medium::exclusive_lock, target));
  if (hold == Hold::exclusive) process.acquire(channel(Medium::shared_lock, target));
}

void EpochTracker::take_late_lock(ProcessChecker& process, int target) const {
  const AccessRecord* lock = lock_on(target);
  if (lock != nullptr && !lock->no_check) take_lock(process, target, lock->hold);
}

void EpochTracker::after_lock(ProcessChecker& process, int target, Hold hold, bool no_check,
                              PlaceId place) {
  no_succeed_at_.reset();
  if (!no_check) take_lock(process, target, hold);

  AccessRecord lock = record(Deed::lock, target, place, process.now());
  lock.hold = hold;
  lock.no_check = no_check;
  lock.runs = {{-1, 1, 1, 0}};
  locks_.insert_or_assign(target, std::move(lock));
}

std::optional<int> EpochTracker::unlocked_by(int target) const {
  if (target == kAny || !locks_.contains(target)) return std::nullopt;
  return target;
}

void EpochTracker::before_unlock(ProcessChecker& process, std::optional<int> target) {
  synchronized_at_ = process.tick();
  std::erase_if(locks_, [&](const auto& entry) {
    if (target && entry.first != *target) return false;
    AccessRecord lock = entry.second;
    lock.end = process.now();
    if (!lock.no_check) {
      const bool is_shared = lock.hold == Hold::shared;
      process.release(
          channel(is_shared ? Medium::shared_lock : Medium::exclusive_lock, lock.target));
    }
    if (lock.target != kAny) {
      journal_.add(std::move(lock));
    } else if (size_ <= kMostRanksOfRecordedLockAll) {
      for (lock.target = 0; lock.target < size_; ++lock.target) journal_.add(lock);
    }
    return true;
  });
}

}  // namespace plumb::core::race
