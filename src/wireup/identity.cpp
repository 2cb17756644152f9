#include "wireup/identity.hpp"

#include <sys/stat.h>
#include <sys/utsname.h>

#include <algorithm>
#include <bit>
#include <fstream>

#include "datatype/element.hpp"

namespace plumb::core {
namespace {

// The kernel's boot and the network namespace: what must be shared for loopback to reach a peer.
std::string node_name(const std::string& host_name) {
  std::string boot;
  struct stat network {};
  std::ifstream("/proc/sys/kernel/random/boot_id") >> boot;
  if (boot.empty() || ::stat("/proc/self/ns/net", &network) != 0) return host_name;
  return fmt::format("{}/{}", boot, network.st_ino);
}

std::string_view byte_order_of(const Representation& representation) {
  return representation.big_endian ? "big-endian" : "little-endian";
}

std::string describe_shape(const Representation::ElementShape& shape) {
  return fmt::format("size {}, alignment {} and {} mantissa digits", shape.size, shape.alignment,
                     shape.digits);
}

}  // namespace

EndpointAddress own_address(ProcessId process) {
  utsname system{};
  ::uname(&system);
  EndpointAddress address;
  address.process = process;
  address.host_name = static_cast<const char*>(system.nodename);
  address.node = node_name(address.host_name);
  address.representation.big_endian = std::endian::native == std::endian::big;
  for (const ElementInfo& element : kElements) {
    address.representation.elements.push_back(
        {element.size, static_cast<std::uint8_t>(element.alignment.bytes()), element.digits});
  }
  return address;
}

Status check_compatible(const Representation& first, int first_rank, const Representation& second,
                        int second_rank) {
  constexpr std::string_view kRemedy = "run all ranks on one architecture";
  if (first.big_endian != second.big_endian) {
    return fail(Code::unreachable, "the byte order differs: rank {} is {} and rank {} is {}; {}",
                first_rank, byte_order_of(first), second_rank, byte_order_of(second), kRemedy);
  }
  const std::size_t common =
      std::min({first.elements.size(), second.elements.size(), kElementCount});
  for (std::size_t i = 0; i < common; ++i) {
    if (first.elements[i] == second.elements[i]) continue;
    return fail(Code::unreachable, "{} differs: it has {} on rank {}, but {} on rank {}; {}",
                kElements[i].name, describe_shape(first.elements[i]), first_rank,
                describe_shape(second.elements[i]), second_rank, kRemedy);
  }
  return {};
}

}  // namespace plumb::core
