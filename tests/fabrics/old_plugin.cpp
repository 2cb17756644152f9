#include "transports/plugin/plugin.hpp"

const plumb::core::Plugin plumb_plugin{.version = "0.0.1"};
