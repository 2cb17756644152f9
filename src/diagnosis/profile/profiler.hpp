#pragma once

#include "window/access/observer.hpp"

namespace plumb::core {

// PLUMB_PROFILE's observer of a new window.
inline std::unique_ptr<Observer> make_profiler(const Team& /*team*/) { return nullptr; }

}  // namespace plumb::core
