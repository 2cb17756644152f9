#pragma once

#include <array>
#include <list>
#include <optional>
#include <unordered_set>

#include "engine/engine.hpp"
#include "window/shared/lock_word.hpp"

namespace plumb::core {

// The origins that hold or await one window's lock by message. Writers stand in one line and
// readers in another, and the target contends for the lock word on behalf of each line's first, as
// a rank on the node does for itself. So a waiter costs no traffic, and a writer holds readers back
// only in its LockWaiter's spells (tests/models/lock_queue.pml):
//
//   origin                    target
//     --- lock ------------->   refused: joins its line
//     <-- reply: held -------
//                               an unlock arrives, or a look shows that a neighbour has let go
//     <-- lock_granted ------
//
// Under the engine's lock.
class LockQueue {
 public:
  struct Grant {
    Peer* origin;
    bool exclusive;
  };

  // For a newcomer, who does not pass those of its kind that wait.
  LockWord::Verdict try_acquire(LockWord& word, Peer& origin, bool exclusive);
  void release(LockWord& word, Peer& origin, bool exclusive);
  const std::unordered_set<Peer*>& holders() const { return holders_; }

  void enqueue(Peer& origin, bool exclusive);
  bool has_waiters() const { return !lines_[0].waiters.empty() || !lines_[1].waiters.empty(); }
  // Takes the lock for the next waiter that can have it.
  std::optional<Grant> grant_next(LockWord& word);
  // When to try again, since neither a neighbour's unlock nor the end of a spell is announced.
  // Nothing if only a message can free the lock.
  std::optional<Clock::time_point> next_look(const LockWord& word) const;

 private:
  struct Waiter {
    Peer* origin;
    std::uint64_t arrival;
  };
  struct Line {
    std::list<Waiter> waiters;
    // Of the first waiter.
    std::optional<LockWaiter> contention;
    LockWord::Verdict verdict{};
  };

  Line& line_of(bool exclusive) { return lines_[exclusive ? 1 : 0]; }
  bool awaits_unlock(const LockWord& word) const { return !holders_.empty() && word.is_held(true); }
  std::optional<Grant> contend(LockWord& word, bool exclusive);

  std::unordered_set<Peer*> holders_;
  std::array<Line, 2> lines_;
  std::uint64_t arrivals_ = 0;
  Clock::time_point last_change_;
};

}  // namespace plumb::core
