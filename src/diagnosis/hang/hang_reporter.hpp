#pragma once

#include "window/access/observer.hpp"

namespace plumb::core {

// PLUMB_HANG_REPORT's observer of a new window.
inline std::unique_ptr<Observer> make_hang_reporter(const Team& /*team*/) { return nullptr; }

}  // namespace plumb::core
