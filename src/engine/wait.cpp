#include "engine/wait.hpp"

#include <algorithm>
#include <thread>

#include "base/program_call.hpp"

namespace plumb::core {
namespace {

// The host's traffic cannot wake plumb.
constexpr std::chrono::milliseconds kSleepUnderHost{1};
// Or else the waiters on one processor would take all its time by waking.
constexpr std::chrono::microseconds kSleepPerRank{250};
constexpr std::chrono::milliseconds kLongestRetryPause{10};
constexpr unsigned kPausesPerHostTurn = 4;
constexpr unsigned kChecksPerNodeSurvey = 3;
// So that a report is on time, and so are the answers to another rank's roll call.
constexpr std::chrono::milliseconds kSleepUnderLimit{20};

// How long other ranks have for their answers, before a wait is reported without them.
Clock::duration time_for_answers(Clock::duration limit) {
  return std::clamp<Clock::duration>(limit / 2, 5 * kSleepUnderLimit, std::chrono::seconds(2));
}

}  // namespace

Clock::duration Wait::longest_sleep() const {
  if (!progress_.has_host()) {
    if (watch_ == nullptr || !watch_->limit) return FailureDetector::interval();
    return std::min<Clock::duration>(FailureDetector::interval(), kSleepUnderLimit);
  }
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

void Wait::begin_pause() {
  if (watch_ != nullptr) return;
  watch_ = wait_watch.load(std::memory_order_acquire);
  if (watch_ != nullptr) first_pause_ = Clock::now();
}

void Wait::add_time_to_call() const {
  program_call.waited_ns += std::chrono::nanoseconds(Clock::now() - first_pause_).count();
}

// The call's earlier waits count too, and it is reported only once.
void Wait::report_when_due(EngineLock& lock) {
  if (goal_ != nullptr) goal_->attend(lock);
  if (watch_ == nullptr || !watch_->limit || program_call.is_reported_waiting) return;
  const Clock::time_point now = Clock::now();
  const Clock::duration total =
      now - first_pause_ + std::chrono::nanoseconds(program_call.waited_ns);
  const Clock::duration patience = time_for_answers(*watch_->limit);
  if (total < *watch_->limit - patience) return;
  if (inquired_ == Clock::time_point()) {
    inquired_ = now;
    if (goal_ != nullptr) goal_->inquire(lock);
  }
  if (total < *watch_->limit || now - inquired_ < patience) return;
  program_call.is_reported_waiting = true;
  const OverdueWait overdue{
      total, context_,
      goal_ != nullptr ? goal_->describe(lock) : fmt::format("rank {} to answer", awaited_)};
  lock.unlock();
  watch_->report(overdue);
  lock.lock();
}

Status Wait::pause(EngineLock& lock, bool worked) {
  if (worked) backoff_.note_activity();
  if (backoff_.allows_other_work()) PLUMB_TRY(detector_.require(awaited_, lock));
  rest(lock);
  return {};
}

// The caller checked its condition under this same hold of the lock, so no wake-up is lost.
void Wait::rest(EngineLock& lock) {
  begin_pause();
  if (backoff_.wants_sleep()) progress_.sleep(lock, longest_sleep());
  lock.unlock();
  backoff_.pause();
  const bool is_long = backoff_.allows_other_work();
  if (is_long) drive_host();
  lock.lock();
  if (!is_long) return;
  probe_when_due(lock);
  report_when_due(lock);
}

bool Wait::serve() {
  const bool worked = progress_.poll_if_needed();
  if (worked) backoff_.note_activity();
  return worked;
}

bool Wait::pause_briefly() {
  begin_pause();
  backoff_.pause();
  if (!backoff_.allows_other_work()) return false;
  drive_host();
  return backoff_.wants_sleep() || waited() - last_check_ >= FailureDetector::interval();
}

EngineLock Wait::look_around() {
  EngineLock lock = progress_.engine().lock();
  progress_.poll(lock);
  probe_when_due(lock);
  report_when_due(lock);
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
