#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "case_window.hpp"

namespace plumb::bench {

enum class TimedCall : std::uint8_t { put, get, accumulate, fetch_add };
// The last is no TimedCall, but a table of its own.
inline constexpr std::array<std::string_view, 5> kOperationNames{"put", "get", "accumulate",
                                                                 "fetch-add", "handover"};
inline constexpr auto kHandover = static_cast<TimedCall>(kOperationNames.size() - 1);

struct Offsets {
  std::int64_t origin = 0;
  std::int64_t target = 0;
};

struct Case {
  WindowKind flavor;
  TimedCall operation;
  std::int64_t bytes;
  Offsets offsets;

  // Atomics work on whole, aligned cells of 8 bytes, and a fetch-and-add on one.
  bool is_possible() const;
};

// In seconds for each operation.
struct Timing {
  double alone = 0;     // With a flush of its own.
  double streamed = 0;  // One of up to 64 that share a flush.
};

// Collective; only the origin's result has figures. Throws if the data is wrong afterwards.
Timing run_case(const BenchJob& job, const Case& which, double budget);

}  // namespace plumb::bench
