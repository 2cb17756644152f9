#pragma once

#include "case_window.hpp"

namespace plumb::bench {

inline constexpr std::int64_t kHandoverBytes = 256;

// The seconds of a round trip in which each side passes kHandoverBytes to the other.
struct Handover {
  double flag_idiom = 0;  // Put, flush, accumulate on a flag, flush, and a loop that polls it.
  double signalled_put = 0;
};

// Collective; only the origin's result has figures. Throws if the data is wrong.
Handover measure_handover(const BenchJob& job, WindowKind flavor, double budget);

}  // namespace plumb::bench
