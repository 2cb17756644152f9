#pragma once

#include <plumb/plumb.h>

#include <stdexcept>

namespace plumb::bench {

inline void check(plumb_status status) {
  if (status != PLUMB_OK) throw std::runtime_error(plumb_last_error());
}

// The first rank measures against the last, which in a job of one rank is itself.
struct BenchJob {
  static constexpr int kOrigin = 0;

  explicit BenchJob(plumb_team world)
      : team(world), rank(plumb_team_rank(world)), target(plumb_team_size(world) - 1) {}

  bool is_origin() const { return rank == kOrigin; }
  bool is_target() const { return rank == target; }

  // Collective: the value that `root` passes.
  template <class T>
  T from(int root, T value) const {
    check(plumb_broadcast(team, root, &value, sizeof value));
    return value;
  }

  plumb_team team;
  int rank;
  int target;
};

}  // namespace plumb::bench
