#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <vector>

namespace plumb::bench {

// The seconds that one call of `step` takes: the median of batches that fill `budget` seconds.
template <class Step>
double median_seconds(double budget, Step step) {
  constexpr int kUsualBatches = 20;
  constexpr std::size_t kLeastBatches = 3;
  step();  // Faults pages in and opens connections.
  std::vector<double> times;
  std::int64_t calls = 1;
  for (double spent = 0; spent < budget || times.size() < kLeastBatches;) {
    const auto start = std::chrono::steady_clock::now();
    for (std::int64_t call = 0; call < calls; ++call) step();
    const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
    spent += took.count();
    if (took.count() < budget / kUsualBatches / 2) {
      calls *= 2;
      times.clear();
    } else {
      times.push_back(took.count() / static_cast<double>(calls));
    }
  }
  std::sort(times.begin(), times.end());
  return times[times.size() / 2];
}

}  // namespace plumb::bench
