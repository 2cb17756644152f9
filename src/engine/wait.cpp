#include "engine/wait.hpp"

#include <algorithm>
#include <thread>

namespace plumb::core {
namespace {

// The host's traffic cannot wake plumb.
constexpr std::chrono::milliseconds kSleepUnderHost{1};
// Or else the waiters on one processor would take all its time by waking.
constexpr std::chrono::microseconds kSleepPerRank{250};
constexpr std::chrono::milliseconds kLongestRetryPause{10};
constexpr unsigned kPausesPerHostTurn = 4;
constexpr unsigned kChecksPerNodeSurvey = 3;

}  // namespace

Clock::duration Wait::longest_sleep() const {
  if (!progress_.has_host()) return FailureDetector::interval();
  const auto ranks = static_cast<int>(progress_.ranks_per_processor());
  return std::max<Clock::duration>(kSleepUnderHost, ranks * kSleepPerRank);
}

// Not in every pause: a host with more ranks than processors yields again, and most waits are
// short.
void Wait::drive_host() {
  if (++long_pauses_ % kPausesPerHostTurn == 0 || backoff_.wants_sleep()) progress_.drive_host();
}

void Wait::probe_when_due(const EngineLock& lock) {
  if (!backoff_.allows_other_work() || waited() - last_check_ < FailureDetector::interval()) return;
  last_check_ = waited();
  detector_.probe(awaited_, lock);
  // A rank that died while it wrote into a shared inbox blocks that inbox for every sender.
  if (++checks_ % kChecksPerNodeSurvey == 0) detector_.probe_neighbours(lock);
}

Status Wait::pause(EngineLock& lock, bool worked) {
  if (worked) backoff_.note_activity();
  if (backoff_.allows_other_work()) PLUMB_TRY(detector_.require(awaited_, lock));
  rest(lock);
  return {};
}

// The caller checked its condition under this same hold of the lock, so no wake-up is lost.
void Wait::rest(EngineLock& lock) {
  if (backoff_.wants_sleep()) progress_.sleep(lock, longest_sleep());
  lock.unlock();
  backoff_.pause();
  const bool is_long = backoff_.allows_other_work();
  if (is_long) drive_host();
  lock.lock();
  if (is_long) probe_when_due(lock);
}

bool Wait::serve() {
  const bool worked = progress_.poll_if_needed();
  if (worked) backoff_.note_activity();
  return worked;
}

bool Wait::pause_briefly() {
  backoff_.pause();
  if (!backoff_.allows_other_work()) return false;
  drive_host();
  return backoff_.wants_sleep() || waited() - last_check_ >= FailureDetector::interval();
}

EngineLock Wait::look_around() {
  EngineLock lock = progress_.engine().lock();
  progress_.poll(lock);
  probe_when_due(lock);
  return lock;
}

bool Wait::prepare_to_sleep(EngineLock& lock) {
  if (!backoff_.wants_sleep()) return false;
  progress_.hand_over(lock);
  lock.unlock();
  return true;
}

Status Wait::pause_before_retry() {
  serve();
  if (!pause_briefly()) return {};
  EngineLock lock = look_around();
  PLUMB_TRY(detector_.require(awaited_, lock));
  if (prepare_to_sleep(lock)) {
    std::this_thread::sleep_for(
        std::min<Clock::duration>({waited() / 8, kLongestRetryPause, longest_sleep()}));
  }
  return {};
}

}  // namespace plumb::core
