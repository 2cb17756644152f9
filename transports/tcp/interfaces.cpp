#include "transports/tcp/interfaces.hpp"

#include <ifaddrs.h>
#include <net/if.h>

#include <algorithm>
#include <bit>
#include <memory>

namespace plumb::core::tcp {
namespace {

unsigned prefix_bits_of(const IpAddress& mask) {
  unsigned bits = 128;
  for (auto byte = mask.bytes.rbegin(); byte != mask.bytes.rend(); ++byte) {
    bits -= static_cast<unsigned>(std::countr_zero(std::to_integer<std::uint8_t>(*byte)));
    // The mapped form has ones just before an IPv4 mask, so a mask of 0 ends there.
    if (*byte != std::byte{0}) break;
  }
  return bits;
}

Status no_such_interface(const std::vector<Interface>& all) {
  std::string present;
  for (const Interface& interface : all) {
    present += fmt::format("{}{} ({})", present.empty() ? "" : ", ", interface.name,
                           interface.subnet.address.text());
  }
  return fail(Code::setting,
              "PLUMB_TCP_INTERFACES matches no interface that is up on this node; choose from {}",
              present);
}

}  // namespace

Result<std::vector<Interface>> list_interfaces() {
  ifaddrs* first = nullptr;
  if (::getifaddrs(&first) != 0) return system_failure("getifaddrs");
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(first, ::freeifaddrs);
  const auto link_local = Subnet::parse("fe80::/10");

  std::vector<Interface> all;
  for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
    const auto own = IpEndpoint::from(entry->ifa_addr);
    const auto mask = IpEndpoint::from(entry->ifa_netmask);
    if (!own || !mask || (entry->ifa_flags & IFF_UP) == 0) continue;
    if (link_local && link_local->contains(own->address)) continue;
    all.push_back({.name = entry->ifa_name,
                   .subnet = {own->address, prefix_bits_of(mask->address)},
                   .loopback = (entry->ifa_flags & IFF_LOOPBACK) != 0,
                   .has_carrier = (entry->ifa_flags & IFF_RUNNING) != 0});
  }
  return all;
}

Result<std::vector<Interface>> choose_interfaces(const std::vector<Interface>& all,
                                                 const std::vector<std::string>& wanted) {
  std::vector<Interface> chosen;
  const auto take_if = [&](const auto& fits) {
    for (const Interface& interface : all) {
      const bool taken = std::any_of(chosen.begin(), chosen.end(), [&](const Interface& other) {
        return other.subnet.address == interface.subnet.address;
      });
      if (!taken && fits(interface)) chosen.push_back(interface);
    }
  };
  if (wanted.empty()) {
    take_if([](const Interface& it) { return !it.loopback && it.has_carrier; });
    take_if([](const Interface& it) { return !it.loopback; });
    return chosen;
  }
  for (const std::string& item : wanted) {
    const auto subnet = Subnet::parse(item);
    if (!subnet && item.find('/') != std::string::npos) {
      return fail(Code::setting,
                  "PLUMB_TCP_INTERFACES: '{}' is not a subnet; write it like 10.1.0.0/16 or "
                  "fd00::/8",
                  item);
    }
    take_if([&](const Interface& it) {
      return subnet ? subnet->contains(it.subnet.address) : it.name == item;
    });
  }
  if (chosen.empty()) return no_such_interface(all);
  return chosen;
}

std::vector<IpEndpoint> dialling_order(std::vector<IpEndpoint> endpoints,
                                       const std::vector<Interface>& all) {
  const auto is_ours = [&](const IpEndpoint& endpoint) {
    return std::any_of(all.begin(), all.end(),
                       [&](const Interface& it) { return it.subnet.address == endpoint.address; });
  };
  const auto is_near = [&](const IpEndpoint& endpoint) {
    return std::any_of(all.begin(), all.end(),
                       [&](const Interface& it) { return it.subnet.contains(endpoint.address); });
  };
  if (!std::all_of(endpoints.begin(), endpoints.end(), is_ours)) std::erase_if(endpoints, is_ours);
  std::stable_partition(endpoints.begin(), endpoints.end(), is_near);
  return endpoints;
}

}  // namespace plumb::core::tcp
