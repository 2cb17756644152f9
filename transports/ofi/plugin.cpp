#include "transports/plugin/plugin.hpp"

#include "transports/ofi/endpoint.hpp"

const plumb::core::Plugin plumb_plugin{.open = [](const plumb::core::TransportContext& context) {
  plumb::core::ofi::initialize_library();
  return plumb::core::fabric::open_fabric_transport(plumb::core::ofi::Endpoint::open, context);
}};
