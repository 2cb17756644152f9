#include "window/sync/poller.hpp"

#include <sched.h>

namespace plumb::core {
namespace {

constexpr int kCallsPerTurn = 512;
// These polls take a few round trips' time on any transport, so they span an origin's next request,
// and a lone request does not slow mapped flushes for long.
constexpr int kEagerCalls = 128;

}  // namespace

Status Poller::take_turn() {
  Progress& progress = team_.progress();
  Engine& engine = team_.engine();
  if (calls_until_turn <= 0) {
    const bool worked = progress.poll_if_free();
    const std::uint32_t requests = engine.requests();
    if (std::exchange(turns.requests_seen, requests) != requests) turns.eager_calls = kEagerCalls;
    calls_until_turn = turns.eager_calls > 0 ? 1 : kCallsPerTurn;
    turns.eager_calls = std::max(turns.eager_calls - 1, 0);
    if (!worked && progress.crowded()) ::sched_yield();
    turns.calls_until_host -= calls_until_turn;
    if (turns.calls_until_host <= 0) {
      turns.calls_until_host = kCallsPerTurn;
      progress.drive_host();
    } else if (!engine.has_failures()) {
      return {};
    }
  }
  // A mapped access never waits for the engine, unless there is a failure to report.
  const EngineLock lock = engine.has_failures() ? engine.lock() : engine.try_lock();
  Status status =
      lock.owns_lock() ? probe_timer_.require(team_.failures(), team_.rank(), lock) : Status();
  if (!status.ok()) calls_until_turn = 0;  // So that the next call fails too.
  return status;
}

}  // namespace plumb::core
