#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "base/alignment.hpp"
#include "engine/shared_signal.hpp"
#include "window/copy_offer.hpp"
#include "window/lock_word.hpp"
#include "window/stripes.hpp"

// plumb's own words in a window's memory. They start as the zeroes of fresh pages.

namespace plumb::core {

// One for each rank and each rank that may notify it: how often that one has posted and completed.
// A rank that maps them counts by itself, and the responder counts for the others.
struct Notices {
  SharedSignal posts;
  SharedSignal completions;
};

// One for each rank.
struct Control {
  alignas(kLineBytes) LockWord lock;
  OpenOffer offer;
  // Counts a dynamic window's detachments. What a peer learnt under another count is void.
  alignas(kLineBytes) std::atomic<std::uint64_t> generation;
  std::int32_t pid;
  Stripes stripes;

  // They follow this struct in memory, by the notifying rank.
  Notices* notices() { return static_cast<Notices*>(static_cast<void*>(this + 1)); }
};

// One for each window and node; used if the window has no rank elsewhere.
struct alignas(kLineBytes) NodeBarrier {
  SharedSignal arrivals;  // Over all the barriers so far.
  // By a barrier's parity: its number, if a rank entered it with a failure.
  std::array<std::atomic<std::uint32_t>, 2> failed;
};

}  // namespace plumb::core
