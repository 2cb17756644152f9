#pragma once

#include <array>

#include "tests/faults/job.hpp"

namespace plumb::test {

enum class Flavor : std::uint8_t { allocated, created };
inline constexpr std::array kFlavors{Flavor::allocated, Flavor::created};

// A window of kCells zeroed cells on each rank. A failed job cannot free it, so its memory stays.
struct Cells {
  static constexpr std::int64_t kCells = 20'000;
  static constexpr std::int64_t kBytes = kCells * sizeof(std::int64_t);

  plumb_status make(const Rank& rank, Flavor flavor, const char* info = nullptr);

  plumb_window window{};
  std::int64_t* own = nullptr;
};

// The call has failed for the loss of rank `lost`, and its message blames no other rank.
void expect_loss_of(int lost, plumb_status status);

// Collective: locks, atomics, and puts and gets both small and large, with every result checked.
void exercise(Rank& rank, const Cells& cells);
// The same on a new window of each flavor.
void exercise(Rank& rank);

}  // namespace plumb::test
