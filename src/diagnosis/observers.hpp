#pragma once

#include "window/access/observer.hpp"

namespace plumb::core {

// The ObserverFactory of both front doors: gives a window the tools that the settings ask for.
std::unique_ptr<Observer> make_observer(const Team& team);

}  // namespace plumb::core
