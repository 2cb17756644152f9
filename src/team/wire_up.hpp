#pragma once

#include <memory>

#include "bootstrap/exchange.hpp"
#include "team/progress.hpp"
#include "team/team.hpp"

namespace plumb::core {

// Exchanges addresses, and chooses the transports to each peer that is new. Fails on every rank or
// on none. Opens no connection.
Result<std::shared_ptr<Team>> wire_up(Progress& progress, Exchange& exchange,
                                      const Status& refusal);

}  // namespace plumb::core
