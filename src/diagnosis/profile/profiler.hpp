#pragma once

#include "window/access/observer.hpp"

namespace plumb::core {

// PLUMB_PROFILE's observer of a new window. It measures each call for the process's Ledger, and
// sends nothing, so the window's other ranks need not profile.
std::unique_ptr<Observer> make_profiler(const Team& team);

}  // namespace plumb::core
