#pragma once

#include <string>
#include <vector>

#include "base/status.hpp"
#include "transports/tcp/ip_address.hpp"

// Which of this node's addresses to listen on, and in which order to try a peer's.

namespace plumb::core::tcp {

// One address of an interface that is up.
struct Interface {
  std::string name;
  Subnet subnet;  // Its `address` is the interface's own.
  bool loopback = false;
  bool has_carrier = true;
};

// Without link-local IPv6 addresses, which mean nothing to another node.
Result<std::vector<Interface>> list_interfaces();

// Those that `wanted` names, in its order; or if it is empty, all but loopback, likeliest first.
Result<std::vector<Interface>> choose_interfaces(const std::vector<Interface>& all,
                                                 const std::vector<std::string>& wanted);

// Endpoints on one of this node's subnets come first. One whose address this node has too, such as
// that of a container bridge, leads back here, and is kept only if there is no other.
std::vector<IpEndpoint> dialling_order(std::vector<IpEndpoint> endpoints,
                                       const std::vector<Interface>& all);

}  // namespace plumb::core::tcp
