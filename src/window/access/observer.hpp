#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>

#include "team/team.hpp"
#include "window/access/access.hpp"
#include "window/access/arguments.hpp"
#include "window/access/violation.hpp"

namespace plumb::core {

// One call that opens or closes an epoch, completes operations, orders memory or changes what the
// window covers.
struct Synchronization {
  enum class Call : std::uint8_t {
    fence,
    lock,
    try_lock,
    unlock,
    lock_all,
    unlock_all,
    flush,
    flush_all,
    flush_local,
    flush_local_all,
    sync,
    post,
    start,
    complete,
    wait,
    test,
    request_wait,
    request_test,
    signal_wait,
    signal_count,
    attach,
    detach,
    free,
  };
  static constexpr int kNoRank = -1;

  Call call = Call::sync;
  int rank = kNoRank;
  Assertions assertions{};
  LockKind lock_kind = LockKind::shared;
  std::span<const int> group{};            // Of post and start.
  std::span<const int> counters{};         // Of signal_wait and signal_count.
  std::span<const std::int64_t> counts{};  // What signal_wait awaits of each.
  ConstBytes memory{};                     // Of attach; a detach has only the address.
  std::uint64_t serial = 0;                // Of a request's operation, if that completed early.

  // Known when the call ends.
  bool is_done = true;     // False if a test or a try_lock has found its goal out of reach.
  std::size_t which = 0;   // The place in `counters` of the one that ended the wait.
  std::int64_t count = 0;  // What that counter was seen to be.
};

// How the program learns that an operation is complete.
enum class Ending : std::uint8_t {
  synchronization,
  request,  // Or by a synchronization.
  call,     // The atomic's own call returns.
};

// An operation whose own arguments fit together, and that has data to move or a signal.
struct ObservedOperation {
  const Operation& operation;
  const Access& access;
  Ending ending;
  bool is_mapped = false;    // Known when the call ends.
  bool is_staged = false;    // Its buffers and element are the front door's, not the program's.
  std::uint64_t serial = 0;  // Numbers the window's operations, if they complete early.
};

// All of it lasts as long as the observer.
struct ObservedWindow {
  Team& team;  // The window's own.
  Flavor flavor;
  FrontDoor door;
  Bytes memory;  // This rank's.
  std::function<Hints()> hints;
  std::uint64_t unit = 1;  // Of this rank's displacements.
  // Every rank has PLUMB_CHECK. Operations then complete early: one that fetches or has a request
  // has left its buffers when its call returns, yet the request is pending until the program waits.
  bool is_checked_by_all = false;
};

// Sees all that the program does with one window, whose hot paths are then off. Called on the
// program's threads, several at once, with no lock held; `program_call` tells from where.
class Observer {
 public:
  virtual ~Observer() = default;

  // As the window's making ends. Collective, and a failure must be one on all ranks.
  virtual Status opened(const ObservedWindow& /*window*/) { return {}; }

  // Before the call has any effect. An operation has passed the origin's checks by then, so saw()
  // may come without this.
  virtual void begins(const ObservedOperation& /*call*/) {}
  virtual void begins(const Synchronization& /*call*/) {}
  // As the call ends.
  virtual void saw(const ObservedOperation& /*call*/, const Status& /*outcome*/) {}
  virtual void saw(const Synchronization& /*call*/, const Status& /*outcome*/) {}
  // Asked first about a flush that has nothing to wait for, since some programs make millions. True
  // if this has told the observer enough, and begins() and saw() are not to follow.
  virtual bool has_counted_idle_flush(Synchronization::Call /*call*/) { return false; }
  // During a call that is carried out although MPI forbids it.
  virtual void saw(Violation /*violation*/) {}
  // The program has been given the address of another rank's memory.
  virtual void saw_peer_memory_exposed() {}
};

// Called for each new window, with its team. Null leaves the window unobserved.
using ObserverFactory = std::unique_ptr<Observer> (*)(const Team& team);

}  // namespace plumb::core
