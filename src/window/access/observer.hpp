#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "team/team.hpp"
#include "window/access/access.hpp"
#include "window/access/arguments.hpp"
#include "window/access/violation.hpp"

namespace plumb::core {

// One call that opens or closes an epoch, completes operations or orders memory.
struct Synchronization {
  enum class Call : std::uint8_t {
    fence,
    lock,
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
    wait,     // Also a test that ends the exposure epoch.
    request,  // A wait or a test that completes a request.
    free,
  };
  static constexpr int kNoRank = -1;

  Call call = Call::sync;
  int rank = kNoRank;
  Assertions assertions{};
  LockKind lock_kind = LockKind::shared;
  std::span<const int> group{};  // Of post and start.
};

// Sees all that the program does with one window, whose hot paths are then off. Called on the
// program's threads, several at once, as each call ends and with no lock held.
class Observer {
 public:
  virtual ~Observer() = default;

  // An operation whose own arguments fit together, and that has data to move.
  virtual void saw(const Operation& operation, const Access& access, const Status& outcome) = 0;
  virtual void saw(const Synchronization& call, const Status& outcome) = 0;
  // During a call that is carried out although MPI forbids it.
  virtual void saw(Violation violation) = 0;
};

// Called for each new window, with its team. Null leaves the window unobserved.
using ObserverFactory = std::unique_ptr<Observer> (*)(const Team& team);

}  // namespace plumb::core
