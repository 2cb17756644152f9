#pragma once

#include "team/team.hpp"
#include "window/origin/region_keys.hpp"
#include "window/origin/session.hpp"
#include "window/origin/target_table.hpp"

namespace plumb::core {

// Makes each target's Route at its first use, and ends them all. It also carries the requests that
// are no operations. Every call but the destructor needs the engine's lock.
class Routes {
 public:
  // `keys` is null unless the window is dynamic.
  Routes(const Team& team, const NodeBlock& block, TargetTable& targets, Sessions& sessions,
         KeyDirectory* keys)
      : team_(team), block_(block), targets_(targets), sessions_(sessions), keys_(keys) {}
  Routes(const Routes&) = delete;
  Routes& operator=(const Routes&) = delete;
  ~Routes();

  // Waits until there is a connection. After a shortage of descriptors, here or there, nothing has
  // changed and the call can be made again.
  Status connect(int rank, EngineLock& lock);
  // For the first access to a rank that is not mapped: connects, learns its extent and key unless
  // they are known, and makes its route.
  Status meet(int rank, EngineLock& lock);

  // Of a rank that has been met, or whose route is only to be abandoned.
  Route& to(int rank) {
    Route* route = find(rank);
    return route != nullptr ? *route : make(rank, {});
  }
  // Null if it was never used.
  Route* find(int rank) const {
    const Target* target = targets_.find(rank);
    return target != nullptr ? target->route.get() : nullptr;
  }

  // These fill in the context, and send the record behind all that have left for the rank.
  void tell(int rank, MessageHeader header, const EngineLock& lock);
  std::shared_ptr<const Answer> ask(int rank, MessageHeader header, ConstBytes payload = {});
  // As Session::expect_grant.
  std::shared_ptr<const Answer> expect_grant(int rank, bool exclusive);
  Status await(int rank, const Answer& answer, EngineLock& lock) const;

 private:
  Route& make(int rank, ConstBytes key);

  const Team& team_;
  const NodeBlock& block_;
  TargetTable& targets_;
  Sessions& sessions_;
  KeyDirectory* keys_;
};

}  // namespace plumb::core
