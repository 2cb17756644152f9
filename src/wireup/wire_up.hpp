#pragma once

#include <memory>

#include "bootstrap/exchange.hpp"
#include "engine/progress.hpp"
#include "wireup/roster.hpp"

namespace plumb::core {

// This process's place among the ranks that were wired up together.
struct Membership {
  std::shared_ptr<const Roster> roster;
  int rank = 0;
  std::uint64_t context = 0;  // Random, and the same on every rank.
};

// Whether wire-up tries the fabrics before tcp.
bool wants_fabric(const Settings& settings, Scope scope);

// Exchanges addresses, and chooses the transports to each peer that is new. Fails on every rank or
// on none. Opens no connection.
Result<Membership> wire_up(Progress& progress, Exchange& exchange, const Status& refusal);

}  // namespace plumb::core
