#include "engine/progress.hpp"

#include <poll.h>
#include <sched.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "base/report.hpp"
#include "base/settings.hpp"
#include "base/thread.hpp"

namespace plumb::core {
namespace {

// A program that polled this shortly before the agent woke is taken to be polling still.
constexpr std::chrono::microseconds kPollingHorizon{100};
// A request that arrives just as the program turns to computing waits two of these at most.
constexpr std::chrono::microseconds kAgentNap{500};
// Requests come in bursts, and waking costs more than a round trip.
constexpr std::chrono::microseconds kAgentSpin{40};

// With a short time slice, Linux 6.12 and later let the agent preempt a computing thread as soon as
// it wakes. Older kernels ignore the wish.
void ask_for_short_slice() {
  struct {
    std::uint32_t size, policy;
    std::uint64_t flags;
    std::int32_t nice;
    std::uint32_t priority;
    std::uint64_t runtime_ns, deadline_ns, period_ns;
  } attributes{};
  if (::syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0) return;
  attributes.runtime_ns = std::chrono::nanoseconds(kAgentNap).count();
  if (attributes.policy == SCHED_OTHER) ::syscall(SYS_sched_setattr, 0, &attributes, 0);
}

// The agent has no caller to tell, and a record that it had begun cannot be taken up again.
[[noreturn]] void end_for_lack_of_memory() {
  report_line("plumb: out of memory while serving a peer; raise `ulimit -v`, or use less memory");
  std::abort();
}

timespec to_timespec(Clock::duration time) {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(time);
  return {.tv_sec = seconds.count(), .tv_nsec = std::chrono::nanoseconds(time - seconds).count()};
}

}  // namespace

Progress::~Progress() {
  EngineLock held = engine_.lock();
  if (agent_.joinable()) {
    stopping_ = true;
    hand_over(held);
    wake_watcher(held);
    held.unlock();
    agent_.join();
    held.lock();
  }
  if (engine_.polled().empty()) return;
  const auto deadline = Clock::now() + settings()->timeout;
  const auto finished = [this] {
    bool all = true;
    for (Transport* transport : engine_.polled()) all &= transport->finish();
    return all;
  };
  while ((engine_.has_output() || !finished()) && Clock::now() < deadline) {
    if (!engine_.poll()) watch(held, Watcher::waiter, std::chrono::milliseconds(1));
  }
}

Status Progress::prepare(const EngineLock& /*lock*/) {
  if (watcher_bell_) return {};
  PLUMB_LET(bell, Descriptor::from(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "eventfd"));
  watcher_bell_ = std::move(bell);
  return {};
}

void Progress::note_ranks_on_node(std::size_t ranks) {
  const std::size_t processors = std::max(std::thread::hardware_concurrency(), 1U);
  const std::size_t each = (ranks + processors - 1) / processors;
  if (each > ranks_per_processor()) ranks_per_processor_.store(each, std::memory_order_relaxed);
}

bool Progress::poll_quietly(const EngineLock& lock) {
  const std::size_t stalled = engine_.stalled_peers();
  const Clock::time_point alarm = engine_.alarm();
  const bool worked = engine_.poll();
  if (worked) notify(lock);
  if ((stalled == 0 && engine_.stalled_peers() > 0) || engine_.alarm() < alarm) wake_watcher(lock);
  return worked;
}

bool Progress::poll(const EngineLock& lock) {
  polls_.store(polls() + 1, std::memory_order_relaxed);
  if (watcher_ == Watcher::agent) last_poll_ = Clock::now();
  if (!polling_ && agent_.joinable()) set_polling(true);
  return poll_quietly(lock);
}

bool Progress::poll_if_free() {
  EngineLock held = engine_.try_lock();
  if (!held.owns_lock()) {
    // The agent may have been preempted by this very thread, and must hand the engine back.
    if (!agent_serves_.load(std::memory_order_relaxed)) return false;
    held.lock();
  }
  return poll(held);
}

void Progress::set_polling(bool polling) {
  if (std::exchange(polling_, polling) == polling) return;
  for (Transport* transport : engine_.polled()) transport->set_polling(polling);
}

void Progress::notify(const EngineLock& lock) {
  if (watcher_ == Watcher::waiter) wake_watcher(lock);
  if (sleepers_ == 0) return;
  events_.fetch_add(1, std::memory_order_relaxed);  // The lock orders what it announces.
  futex_wake_all(events_);
}

void Progress::wake_watcher(const EngineLock& /*lock*/) {
  if (watcher_ != Watcher::none) ::eventfd_write(watcher_bell_.get(), 1);
}

void Progress::hand_over(const EngineLock& /*lock*/) {
  last_poll_ = {};
  polls_seen_ = polls();
  set_polling(false);
  if (!agent_.joinable() || watcher_ == Watcher::agent) return;
  agent_bell_.fetch_add(1, std::memory_order_relaxed);
  futex_wake_all(agent_bell_);
}

void Progress::sleep(EngineLock& lock, Clock::duration limit) {
  if (!agent_.joinable() && watcher_ == Watcher::none) {
    watch(lock, Watcher::waiter, limit);
    notify(lock);  // A thread that still sleeps must become the watcher.
    return;
  }
  hand_over(lock);
  const std::uint32_t seen = events_.load(std::memory_order_relaxed);
  ++sleepers_;
  lock.unlock();
  futex_wait(events_, seen, limit);
  lock.lock();
  --sleepers_;
}

void Progress::watch(EngineLock& lock, Watcher who, std::optional<Clock::duration> limit) {
  std::array<pollfd, kTransportCount + 1> watched{};
  watched[0] = {.fd = watcher_bell_.get(), .events = POLLIN, .revents = 0};
  const std::size_t transports = engine_.polled().size();
  for (std::size_t i = 0; i < transports; ++i) {
    const Sleep advice = engine_.polled()[i]->prepare_to_sleep();
    watched[i + 1] = {.fd = advice.fd, .events = POLLIN, .revents = 0};
    if (advice.limit && (!limit || *advice.limit < *limit)) limit = *advice.limit;
  }
  if (engine_.alarm() != Engine::kNoAlarm) {
    const Clock::duration left = std::max(engine_.alarm() - Clock::now(), Clock::duration());
    limit = std::min(limit.value_or(left), left);
  }
  const timespec timeout = to_timespec(limit.value_or(Clock::duration()));

  watcher_ = who;
  lock.unlock();
  ::ppoll(watched.data(), transports + 1, limit ? &timeout : nullptr, nullptr);
  lock.lock();
  watcher_ = Watcher::none;

  eventfd_t rings = 0;
  if (watched[0].revents != 0) ::eventfd_read(watcher_bell_.get(), &rings);
  for (Transport* transport : engine_.polled().first(transports)) transport->woke();
}

Status Progress::start_agent(const EngineLock& /*lock*/) {
  if (agent_.joinable()) return {};
  PLUMB_LET(agent, start_thread("plumb-agent", [this] {
              try {
                run_agent();
              } catch (const std::bad_alloc&) {
                end_for_lack_of_memory();
              }
            }));
  agent_ = std::move(agent);
  return {};
}

// Until a nap has passed without a poll, or the program hands over. It does not take the lock in
// between, since that would stall the thread that polls.
void Progress::nap(EngineLock& lock) {
  const std::uint32_t rings = agent_bell_.load(std::memory_order_relaxed);
  const auto rung = [&] { return agent_bell_.load(std::memory_order_relaxed) != rings; };
  std::uint64_t seen = 0;
  lock.unlock();
  do {
    seen = polls();
    futex_wait(agent_bell_, rings, kAgentNap);
  } while (!rung() && polls() != seen);
  lock.lock();
  if (!rung()) polls_seen_ = seen;
}

// Until requests pause, or a thread of the program takes over.
void Progress::serve_burst(EngineLock& lock) {
  if (!poll_quietly(lock)) return;
  // A sleeper that was just woken, or another rank, needs this processor more.
  const auto spin = sleepers_ > 0 || crowded() ? Clock::duration() : Clock::duration(kAgentSpin);
  auto quiet_since = Clock::now();
  while (!stopping_ && polls() == polls_seen_) {
    lock.unlock();
    relax_processor();
    lock.lock();
    if (poll_quietly(lock)) {
      quiet_since = Clock::now();
    } else if (Clock::now() - quiet_since >= spin) {
      return;
    }
  }
}

void Progress::run_agent() {
  ask_for_short_slice();
  EngineLock held = engine_.lock();
  while (!stopping_) {
    if (polls() != polls_seen_ || watcher_ != Watcher::none) {
      nap(held);
      continue;
    }
    agent_serves_.store(true, std::memory_order_relaxed);
    serve_burst(held);
    agent_serves_.store(false, std::memory_order_relaxed);
    if (stopping_ || polls() != polls_seen_ || watcher_ != Watcher::none) continue;
    set_polling(false);
    watch(held, Watcher::agent, std::nullopt);
    if (Clock::now() - last_poll_ > kPollingHorizon) polls_seen_ = polls();
  }
}

}  // namespace plumb::core
