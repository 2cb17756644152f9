#pragma once

#include <ucp/api/ucp.h>

#include "transports/transport.hpp"

namespace plumb::core::ucx {

// The transports and devices among which UCX chooses for each peer.
Device device_of(ucp_context_h context);

}  // namespace plumb::core::ucx
