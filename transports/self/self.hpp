#pragma once

#include "transports/transport.hpp"

namespace plumb::core {

// Serves a process's operations on its own memory.
Result<std::unique_ptr<Transport>> open_self(const TransportContext& context);

}  // namespace plumb::core
