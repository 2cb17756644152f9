#include "window/shared/stripes.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "base/process.hpp"
#include "base/program_call.hpp"
#include "engine/backoff.hpp"
#include "engine/wait_watch.hpp"

namespace plumb::core {
namespace {

constexpr std::chrono::microseconds kStripeNap{100};
constexpr unsigned kNapsPerOwnerCheck = 1000;

bool has_ended(std::int32_t pid) { return ::kill(pid, 0) != 0 ? errno == ESRCH : is_zombie(pid); }

// An owner that is stopped, as by a debugger, keeps its stripe. The agent is in no call.
void report_if_overdue(Clock::duration waited, std::int32_t owner) {
  const WaitWatch* watch = wait_watch.load(std::memory_order_acquire);
  if (watch == nullptr || !watch->limit || waited < *watch->limit || program_call.name == nullptr ||
      std::exchange(program_call.is_reported_waiting, true)) {
    return;
  }
  watch->report({waited, 0, fmt::format("process {} to finish an atomic update", owner)});
}

}  // namespace

// An owner never waits for anything but a higher stripe, so this wait need not serve peers.
std::int32_t Stripe::contend(std::int32_t pid) {
  Backoff backoff;
  for (unsigned naps = 0;; backoff.pause()) {
    const std::int32_t owner = owner_.load(std::memory_order_relaxed);
    if (owner == 0 && try_lock(pid)) return 0;
    if (!backoff.wants_sleep()) continue;
    std::this_thread::sleep_for(kStripeNap);
    if (owner != 0) report_if_overdue(backoff.waited(), owner);
    if (++naps % kNapsPerOwnerCheck == 0 && owner != 0 && has_ended(owner) &&
        owner_.load(std::memory_order_relaxed) == owner) {
      return owner;
    }
  }
}

}  // namespace plumb::core
