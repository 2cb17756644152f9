#pragma once

#include <memory>

#include "base/names.hpp"
#include "base/status.hpp"
#include "transports/transport.hpp"

namespace plumb::core {

// Loads the transport's plugin, and with it the fabric's library, and starts the transport.
Result<std::unique_ptr<Transport>> load_plugin(TransportId id, const TransportContext& context);

}  // namespace plumb::core
