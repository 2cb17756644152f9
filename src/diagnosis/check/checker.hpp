#pragma once

#include "window/access/observer.hpp"

namespace plumb::core {

// PLUMB_CHECK's observer of a new window.
inline std::unique_ptr<Observer> make_checker(const Team& /*team*/) { return nullptr; }

}  // namespace plumb::core
