#include "window/target/lock_queue.hpp"

#include <algorithm>

namespace plumb::core {
namespace {

constexpr std::chrono::microseconds kShortestLookPause{50};
constexpr std::chrono::milliseconds kLongestLookPause{10};

}  // namespace

LockWord::Verdict LockQueue::try_acquire(LockWord& word, Peer& origin, bool exclusive) {
  if (!line_of(exclusive).waiters.empty()) return LockWord::Verdict::held;
  const LockWord::Verdict verdict = word.try_acquire({.exclusive = exclusive});
  if (verdict == LockWord::Verdict::granted) holders_.insert(&origin);
  return verdict;
}

void LockQueue::release(LockWord& word, Peer& origin, bool exclusive) {
  word.release(exclusive);
  holders_.erase(&origin);
}

void LockQueue::enqueue(Peer& origin, bool exclusive) {
  if (!has_waiters()) last_change_ = Clock::now();
  line_of(exclusive).waiters.push_back({&origin, ++arrivals_});
}

// Behind a writer of its own granting, the queue does not contend. Its next waiter then comes as a
// newcomer, and so leaves the turn to a neighbour that has closed the gates meanwhile.
std::optional<LockQueue::Grant> LockQueue::grant_next(LockWord& word) {
  if (!has_waiters() || awaits_unlock(word)) return std::nullopt;
  const auto& readers = line_of(false).waiters;
  const auto& writers = line_of(true).waiters;
  const bool writer_first =
      !writers.empty() && (readers.empty() || writers.front().arrival < readers.front().arrival);
  if (const std::optional<Grant> grant = contend(word, writer_first)) return grant;
  return contend(word, !writer_first);
}

std::optional<LockQueue::Grant> LockQueue::contend(LockWord& word, bool exclusive) {
  Line& line = line_of(exclusive);
  while (!line.waiters.empty() && !line.waiters.front().origin->gone.ok()) line.waiters.pop_front();
  if (line.waiters.empty()) return std::nullopt;

  const Clock::time_point now = Clock::now();
  line.verdict = word.try_acquire(line.contention ? line.contention->next_attempt(line.verdict, now)
                                                  : LockWord::Attempt{.exclusive = exclusive});
  if (line.verdict != LockWord::Verdict::granted) {
    if (!line.contention) line.contention.emplace(exclusive);
    return std::nullopt;
  }
  Peer* const origin = line.waiters.front().origin;
  line.waiters.pop_front();
  line.contention.reset();
  holders_.insert(origin);
  last_change_ = now;
  return Grant{origin, exclusive};
}

std::optional<Clock::time_point> LockQueue::next_look(const LockWord& word) const {
  if (!has_waiters() || awaits_unlock(word)) return std::nullopt;
  const Clock::time_point now = Clock::now();
  return now + std::clamp<Clock::duration>((now - last_change_) / 8, kShortestLookPause,
                                           kLongestLookPause);
}

}  // namespace plumb::core
