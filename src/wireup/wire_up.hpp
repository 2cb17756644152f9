#pragma once

#include <memory>

#include "bootstrap/exchange.hpp"
#include "engine/progress.hpp"

namespace plumb::core {

// Makes the ranks of `exchange` a team's roster. Unless an earlier wire-up had them all, they
// exchange addresses and choose their transports. Fails on every rank or on none. Opens no
// connection.
Result<std::shared_ptr<const Roster>> wire_up(Progress& progress, Exchange& exchange,
                                              const Status& refusal);

}  // namespace plumb::core
