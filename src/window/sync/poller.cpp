#include "window/sync/poller.hpp"

#include <sched.h>

namespace plumb::core {
namespace {

constexpr int kCallsPerTurn = 512;

}  // namespace

Status Poller::take_turn() {
  Progress& progress = team_.progress();
  if (calls_until_turn <= 0) {
    calls_until_turn = kCallsPerTurn;
    progress.poll_if_free();
    progress.drive_host();
    if (progress.crowded()) ::sched_yield();
  }
  // A mapped access never waits for the engine, unless there is a failure to report.
  Engine& engine = team_.engine();
  const EngineLock lock = engine.has_failures() ? engine.lock() : engine.try_lock();
  Status status =
      lock.owns_lock() ? probe_timer_.require(team_.failures(), team_.rank(), lock) : Status();
  if (!status.ok()) calls_until_turn = 0;  // So that the next call fails too.
  return status;
}

}  // namespace plumb::core
