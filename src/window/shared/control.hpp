#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "base/alignment.hpp"
#include "engine/shared_signal.hpp"
#include "window/shared/copy_offer.hpp"
#include "window/shared/lock_word.hpp"
#include "window/shared/stripes.hpp"

// plumb's own words in a window's memory. They start as the zeroes of fresh pages.

namespace plumb::core {

// What a process has of one rank's lock. PassiveSync draws the changes.
enum class LockState : std::uint8_t { none, deferred, acquiring, shared, exclusive, unchecked };

// What one rank keeps about another.
struct PeerWords {
  // How often that one has posted to this one, and completed. A rank that maps them counts by
  // itself, and the responder counts for the others.
  SharedSignal posts;
  SharedSignal completions;
  // This rank's part in that one's lock. It lies here so that a waiter can find the holders.
  std::atomic<LockState> lock_state;
};

// One for each rank.
struct Control {
  alignas(kLineBytes) LockWord lock;
  OpenOffer offer;
  // Counts a dynamic window's detachments. What a peer learnt under another count is void.
  alignas(kLineBytes) std::atomic<std::uint64_t> generation;
  std::int32_t pid;
  Stripes stripes;  // Of the segment that the window has allocated for this rank.

  // They follow this struct in memory, one for each member of the block.
  PeerWords* peer_words() { return static_cast<PeerWords*>(static_cast<void*>(this + 1)); }
};

// One for each window and node.
struct alignas(kLineBytes) NodeBarrier {
  SharedSignal arrivals;    // Over all the barriers so far.
  SharedSignal departures;  // If there are other nodes: the last barrier that all have entered.
  // By a barrier's parity: its number, if a rank entered it with a failure.
  std::array<std::atomic<std::uint32_t>, 2> failed;
};

}  // namespace plumb::core
