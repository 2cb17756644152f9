#include "transports/plugin/plugin.hpp"

#include "transports/ucx/worker.hpp"

const plumb::core::Plugin plumb_plugin{.open = [](const plumb::core::TransportContext& context) {
  return plumb::core::fabric::open_fabric_transport(plumb::core::ucx::Worker::open, context);
}};
