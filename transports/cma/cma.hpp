#pragma once

#include "transports/transport.hpp"

namespace plumb::core {

// Cross-memory attach: the kernel copies between any two addresses of processes on one node.
Result<std::unique_ptr<Transport>> open_cma(const TransportContext& context);

}  // namespace plumb::core
