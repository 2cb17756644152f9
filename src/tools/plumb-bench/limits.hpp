#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>

#include "job.hpp"

namespace plumb::bench {

// The seconds that the machine needs to move a number of bytes without plumb.
struct Limit {
  double memcpy = 0;  // Between aligned buffers.
  // To the target over loopback TCP, and one byte back. Empty unless it is another rank of this
  // node.
  std::optional<double> socket;
};

// By size. Collective; only the origin's result has figures.
std::map<std::int64_t, Limit> measure_limits(const BenchJob& job,
                                             const std::set<std::int64_t>& sizes, double budget);

}  // namespace plumb::bench
