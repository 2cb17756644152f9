#pragma once

#include "transports/transport.hpp"

namespace plumb::core {

// Messages over TCP, on connections that open at first use.
Result<std::unique_ptr<Transport>> open_tcp(const TransportContext& context);

}  // namespace plumb::core
