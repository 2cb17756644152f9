#pragma once

#include <cstdint>
#include <span>

#include "base/futex.hpp"
#include "engine/backoff.hpp"
#include "engine/progress.hpp"
#include "engine/shared_signal.hpp"

namespace plumb::core {

// One wait of the program. While it lasts it serves peers and drives the host MPI, and it fails if
// a rank that it depends on has ended.
class Wait {
 public:
  static constexpr int kAnyRank = -1;

  // `awaited` is a rank of `members`, or kAnyRank if the end of any one is fatal.
  Wait(Progress& progress, std::span<Peer* const> members, int awaited)
      : progress_(progress), members_(members), awaited_(awaited), backoff_(progress.crowded()) {}

  // For a condition that the engine brings about. `done` runs under the lock.
  template <class Done>
  Status until(EngineLock& lock, Done done) {
    while (!done()) {
      const bool worked = progress_.poll(lock);
      if (done()) break;
      PLUMB_TRY(pause(lock, worked));
    }
    return {};
  }

  // For a condition on `signal.word`. Whoever brings it about wakes the signal's sleepers.
  template <class Done>
  Status until(SharedSignal& signal, Done done) {
    while (true) {
      // Acquire: pairs with the release of whoever changed the word.
      const std::uint32_t seen = signal.word.load(std::memory_order_acquire);
      if (done(seen)) return {};
      PLUMB_TRY(pause_on(&signal, seen));
    }
  }

  // Between two tries at something that nobody announces. Pauses longer as the wait goes on.
  Status pause_before_retry() { return pause_on(nullptr, 0); }

  Clock::duration waited() const { return backoff_.waited(); }

 private:
  Status pause(EngineLock& lock, bool worked);
  Status pause_on(SharedSignal* signal, std::uint32_t seen);
  void drive_host();
  void check_on_peers();
  Status failure();
  Clock::duration longest_sleep() const;

  Progress& progress_;
  std::span<Peer* const> members_;
  int awaited_;
  Backoff backoff_;
  Clock::duration last_check_{};
  unsigned long_pauses_ = 0;
  unsigned checks_ = 0;
};

// "rank R on HOST is lost: why".
Status loss_of(const Peer& peer, int rank);

}  // namespace plumb::core
