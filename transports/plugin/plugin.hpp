#pragma once

#include <memory>

#include "base/status.hpp"
#include "transports/transport.hpp"

// A plugin is a module that defines one symbol:
//
//     const plumb::core::Plugin plumb_plugin{.open = open_my_transport};

namespace plumb::core {

struct Plugin {
  // Stays first in every version. The rest is a C++ interface that only one version understands.
  const char* version = PLUMB_PLUGIN_VERSION;
  Result<std::unique_ptr<Transport>> (*open)(const TransportContext& context) = nullptr;
};

}  // namespace plumb::core

extern "C" [[gnu::visibility("default")]] const plumb::core::Plugin plumb_plugin;
