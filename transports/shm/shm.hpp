#pragma once

#include "transports/transport.hpp"

namespace plumb::core {

// Mapped memory between the processes of a node, and messages through one inbox per process.
Result<std::unique_ptr<Transport>> open_shm(const TransportContext& context);

}  // namespace plumb::core
