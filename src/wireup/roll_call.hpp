#pragma once

#include <memory>

#include "bootstrap/exchange.hpp"
#include "engine/progress.hpp"

namespace plumb::core {

// What each rank says first, and every rank reads.
struct Greeting {
  ProcessId process{};
  std::uint64_t node = 0;  // As node_digest().
  bool knows_others = false;

  ByteString encode() const;
  // Refuses another version of the wire format.
  static Result<Greeting> decode(ConstBytes bytes);
};

struct Roll {
  std::shared_ptr<const Roster> known;  // If one earlier wire-up had all these ranks.
  RankList neighbours;                  // The ranks on this node, this one too.
};

// The start of a wire-up: finds out who takes part, and whether they need addresses at all. Fails
// on every rank or on none.
Result<Roll> call_roll(Progress& progress, Exchange& exchange, std::uint64_t node, Status refusal);

}  // namespace plumb::core
