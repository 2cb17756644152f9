#pragma once

#include "window/access/observer.hpp"

namespace plumb::core {

// PLUMB_CHECK's observer of a new window. docs/checker.md has the rules and the method.
std::unique_ptr<Observer> make_checker(const Team& team);

}  // namespace plumb::core
