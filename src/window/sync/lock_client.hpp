#pragma once

#include <span>

#include "window/origin/completion.hpp"
#include "window/origin/routes.hpp"
#include "window/target/local_target.hpp"

namespace plumb::core {

// Takes and releases the lock words of a window's ranks: by itself where it maps them, and
// otherwise by message. PassiveSync knows what is held. Thread-safe, and called without the
// engine's lock.
class LockClient {
 public:
  struct Release {
    int rank;
    bool exclusive;
  };

  LockClient(const Team& team, const NodeBlock& block, TargetTable& targets, LocalTarget& local,
             Routes& routes, Completion& completion)
      : team_(team),
        block_(block),
        targets_(targets),
        local_(local),
        routes_(routes),
        completion_(completion) {}

  Status acquire(int rank, bool exclusive);
  // Waits for no holder. Returns whether it has the lock.
  Result<bool> try_acquire(int rank, bool exclusive);
  // A shared lock on every rank of the node block, or after a failure on none.
  Status acquire_block();

  // Of ranks that are not mapped. Each unlock follows the operations in its stream, so one answer
  // completes both.
  Status release_by_message(std::span<const Release> releases);

 private:
  class LockGoal;
  class HolderWatch;

  Status acquire_by_message(int rank, bool exclusive);
  Result<bool> try_once(int rank, bool exclusive, EngineLock& lock);
  Status watch_holders(int rank, const EngineLock& lock);
  Status contend_for_block(std::size_t refused);

  const Team& team_;
  const NodeBlock& block_;
  TargetTable& targets_;
  LocalTarget& local_;
  Routes& routes_;
  Completion& completion_;
  Clock::time_point last_look_;  // Of a failed try at the holders. Under the engine's lock.
};

}  // namespace plumb::core
