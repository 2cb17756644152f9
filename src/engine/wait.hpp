#pragma once

#include <cstdint>

#include "base/futex.hpp"
#include "engine/backoff.hpp"
#include "engine/failure_detector.hpp"
#include "engine/progress.hpp"
#include "engine/shared_signal.hpp"
#include "engine/wait_goal.hpp"
#include "engine/wait_watch.hpp"

namespace plumb::core {

// One wait of the program. While it lasts it serves peers and drives the host MPI, and it fails if
// the rank that it needs has ended, or any member has failed.
class Wait {
 public:
  // `awaited` is as in FailureDetector::require. A wait that needs no one rank names its own.
  // The last two are for the report of a long wait, and `goal` outlives this.
  Wait(Progress& progress, const Roster& team, int awaited, std::uint64_t context = 0,
       WaitGoal* goal = nullptr)
      : progress_(progress),
        detector_(progress, team),
        awaited_(awaited),
        backoff_(progress.crowded()),
        context_(context),
        goal_(goal) {}
  Wait(const Wait&) = delete;
  Wait& operator=(const Wait&) = delete;
  ~Wait() {
    if (watch_ != nullptr) add_time_to_call();
  }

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

  // The same, for a wait that no failure may cut short, since something still uses the caller's
  // memory. `done` must come true of itself if the awaited rank ends.
  template <class Done>
  void despite_failures(EngineLock& lock, Done done) {
    while (!done()) {
      if (progress_.poll(lock)) backoff_.note_activity();
      if (!done()) rest(lock);
    }
  }

  // For a condition on `signal.word`. Whoever brings it about wakes the signal's sleepers.
  template <class Done>
  Status until(SharedSignal& signal, Done done) {
    // Acquire: pairs with the release of whoever changed the word.
    const auto is_done = [&] { return done(signal.word.load(std::memory_order_acquire)); };
    while (!is_done()) {
      if (serve() && is_done()) break;
      if (!pause_briefly()) continue;
      EngineLock lock = look_around();
      if (is_done()) break;
      PLUMB_TRY(detector_.require(awaited_, lock));
      if (prepare_to_sleep(lock)) signal.sleep_unless(done, longest_sleep());
    }
    return {};
  }

  // Between two tries at something that nobody announces. Pauses longer as the wait goes on.
  Status pause_before_retry();

  Clock::duration waited() const { return backoff_.waited(); }

 private:
  Status pause(EngineLock& lock, bool worked);
  void rest(EngineLock& lock);

  // The steps of a wait that does not hold the lock.
  bool serve();          // Returns whether there was work.
  bool pause_briefly();  // Returns whether it is time to look around.
  EngineLock look_around();
  bool prepare_to_sleep(EngineLock& lock);  // If it is time to, it also releases the lock.

  void drive_host();
  void probe_when_due(const EngineLock& lock);
  Clock::duration longest_sleep() const;

  void begin_pause();
  void report_when_due(EngineLock& lock);
  void add_time_to_call() const;

  Progress& progress_;
  FailureDetector detector_;
  int awaited_;
  Backoff backoff_;
  Clock::duration last_check_{};
  unsigned long_pauses_ = 0;
  unsigned checks_ = 0;

  std::uint64_t context_;
  WaitGoal* goal_;
  const WaitWatch* watch_ = nullptr;  // From the first pause, if there is one.
  Clock::time_point first_pause_;
  Clock::time_point inquired_;
};

}  // namespace plumb::core
