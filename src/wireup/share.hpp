#pragma once

#include "bootstrap/exchange.hpp"

namespace plumb::core {

// Why a rank cannot go on with wire-up.
struct Setback {
  Status failure;
  bool second_hand = false;  // It may only follow from another rank's, which then says more.

  // Keeps the earliest failure at first hand, or else the earliest of all.
  void note(const Setback& next) {
    if (next.failure.ok()) return;
    if (failure.ok() || (second_hand && !next.second_hand)) *this = next;
  }
};

// A step that every rank reads. Hands `take` the bytes of each rank that has no setback. Returns,
// on every rank, that of the lowest rank with one at first hand, or else with any.
Status share(Exchange& exchange, const Setback& setback, ConstBytes mine,
             const Exchange::Take& take);

}  // namespace plumb::core
