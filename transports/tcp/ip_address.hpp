#pragma once

#include <netinet/in.h>
#include <sys/socket.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

namespace plumb::core::tcp {

// An IPv6 address, or an IPv4 address in its mapped form, ::ffff:a.b.c.d.
struct IpAddress {
  std::array<std::byte, 16> bytes{};

  static IpAddress loopback();
  static std::optional<IpAddress> parse(const std::string& text);

  bool is_v4() const;
  std::string text() const;
  bool operator==(const IpAddress&) const = default;
};

struct Subnet {
  IpAddress address;
  unsigned prefix_bits = 128;  // Of the IPv6 form.

  // "10.1.0.0/16", "fd00::/8", or one address.
  static std::optional<Subnet> parse(const std::string& text);

  bool contains(const IpAddress& other) const;
};

// What the socket calls take. Filled and read by memcpy.
union SocketAddress {
  sockaddr_in6 largest;
  sockaddr any;
};

struct IpEndpoint {
  IpAddress address;
  std::uint16_t port = 0;

  // Nothing for a family other than IPv4 and IPv6.
  static std::optional<IpEndpoint> from(const sockaddr* address);

  SocketAddress for_socket() const;
  std::string text() const;
  bool operator==(const IpEndpoint&) const = default;
};

}  // namespace plumb::core::tcp
