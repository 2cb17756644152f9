#pragma once

#include <atomic>
#include <vector>

#include "team/team.hpp"
#include "window/origin/route.hpp"

namespace plumb::core {

// The local completion of one operation. A plain value; the default one is complete.
struct Ticket {
  int rank = 0;
  std::uint32_t batch = 0;
  std::uint64_t number = 0;
  bool pending() const { return number != 0; }
};

// The routes of one window that have operations under way. The general path adds to it; flushes,
// unlocks, fences and requests wait on it, each for what was issued before it and no more. Every
// call but is_idle() and has_work() needs the engine's lock.
class Completion {
 public:
  explicit Completion(const Team& team) : team_(team) {}

  // Acquire: pairs with the release of the thread that saw the last results in.
  bool is_idle() const { return !busy_.load(std::memory_order_acquire); }
  // Its opposite, but that being observed does not count.
  bool has_work() const { return has_work_.load(std::memory_order_acquire); }

  // After the route has carried an access, or has failed to.
  void started(Route& route) {
    if (route.busy_index_ < 0) add(route);
  }
  static bool is_busy(const Route* route) { return route != nullptr && route->busy_index_ >= 0; }
  // While it has a pin it is not idle, which keeps flushes on the general path.
  void pin();
  void unpin();
  // The same for good, in a window with an observer.
  void keep_observed();

  // `route` is null if it was never used.
  Status finish(Route* route, Depth depth, EngineLock& lock);
  // Asks every route before it waits for any, so that k targets cost one round trip.
  Status finish_all(Depth depth, EngineLock& lock);
  // Before a record that must follow the route's operations: completes them locally. If they are so
  // already it sends nothing, and they leave together with that record.
  Status make_way(Route& route, EngineLock& lock);
  // Starts what make_way() would wait for, so that the waits for several routes overlap.
  static void prepare_way(Route& route, const EngineLock& lock);
  // Whether the target has all the route's operations.
  static bool has_arrived(Route* route);
  // As Route::hand_off.
  bool hand_off(Route& route);

  // For the operation that the route has just carried.
  static Ticket ticket_for(Route& route, bool fetches);
  // Makes progress, without waiting or calling the host.
  Result<bool> test(Route* route, Ticket ticket, const EngineLock& lock);
  Status wait(Route* route, Ticket ticket, EngineLock& lock);

  // As Route::abandon, for all that are busy.
  void abandon(const Status& why, EngineLock& lock);

 private:
  void add(Route& route);
  void retire_if_idle(Route& route);
  void update_busy();
  Status wait_for(Route& route, const Mark& mark, EngineLock& lock, WaitGoal* goal = nullptr);

  std::atomic<bool> busy_ = false;
  std::atomic<bool> has_work_ = false;
  bool is_observed_ = false;
  const Team& team_;
  std::vector<Route*> routes_;
  int pins_ = 0;
  ProbeTimer probe_timer_;
};

}  // namespace plumb::core
