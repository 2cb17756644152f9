#include "transports/tcp/ip_address.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cstring>

namespace plumb::core::tcp {
namespace {

constexpr std::size_t kV4Offset = 12;
constexpr unsigned kV4PrefixBits = 8 * kV4Offset;

IpAddress mapped(in_addr v4) {
  IpAddress address;
  address.bytes[kV4Offset - 2] = address.bytes[kV4Offset - 1] = std::byte{0xff};
  std::memcpy(&address.bytes[kV4Offset], &v4, sizeof v4);
  return address;
}

}  // namespace

IpAddress IpAddress::loopback() { return mapped({htonl(INADDR_LOOPBACK)}); }

std::optional<IpAddress> IpAddress::parse(const std::string& text) {
  if (in_addr v4{}; ::inet_pton(AF_INET, text.c_str(), &v4) == 1) return mapped(v4);
  if (IpAddress v6; ::inet_pton(AF_INET6, text.c_str(), v6.bytes.data()) == 1) return v6;
  return std::nullopt;
}

bool IpAddress::is_v4() const { return Subnet{mapped({}), kV4PrefixBits}.contains(*this); }

std::string IpAddress::text() const {
  std::array<char, INET6_ADDRSTRLEN> buffer{};
  ::inet_ntop(is_v4() ? AF_INET : AF_INET6, &bytes[is_v4() ? kV4Offset : 0], buffer.data(),
              buffer.size());
  return buffer.data();
}

std::optional<Subnet> Subnet::parse(const std::string& text) {
  const std::size_t slash = text.find('/');
  const auto address = IpAddress::parse(text.substr(0, slash));
  if (!address) return std::nullopt;
  if (slash == std::string::npos) return Subnet{*address};

  const unsigned implied = address->is_v4() ? kV4PrefixBits : 0;
  const char* const end = text.data() + text.size();
  unsigned bits = 0;
  const auto parsed = std::from_chars(text.data() + slash + 1, end, bits);
  if (parsed.ec != std::errc() || parsed.ptr != end || bits > 128 - implied) return std::nullopt;
  return Subnet{*address, implied + bits};
}

bool Subnet::contains(const IpAddress& other) const {
  for (unsigned bit = 0; bit < prefix_bits; bit += 8) {
    const unsigned ignored = 8 - std::min(8U, prefix_bits - bit);
    const std::byte difference = address.bytes[bit / 8] ^ other.bytes[bit / 8];
    if ((difference >> ignored) != std::byte{0}) return false;
  }
  return true;
}

std::optional<IpEndpoint> IpEndpoint::from(const sockaddr* address) {
  if (address != nullptr && address->sa_family == AF_INET) {
    sockaddr_in v4{};
    std::memcpy(&v4, address, sizeof v4);
    return IpEndpoint{mapped(v4.sin_addr), ntohs(v4.sin_port)};
  }
  if (address != nullptr && address->sa_family == AF_INET6) {
    sockaddr_in6 v6{};
    std::memcpy(&v6, address, sizeof v6);
    IpEndpoint endpoint{{}, ntohs(v6.sin6_port)};
    std::memcpy(endpoint.address.bytes.data(), &v6.sin6_addr, sizeof v6.sin6_addr);
    return endpoint;
  }
  return std::nullopt;
}

SocketAddress IpEndpoint::for_socket() const {
  SocketAddress result{};
  if (address.is_v4()) {
    sockaddr_in v4{};
    v4.sin_family = AF_INET;
    v4.sin_port = htons(port);
    std::memcpy(&v4.sin_addr, &address.bytes[kV4Offset], sizeof v4.sin_addr);
    std::memcpy(&result, &v4, sizeof v4);
  } else {
    result.largest.sin6_family = AF_INET6;
    result.largest.sin6_port = htons(port);
    std::memcpy(&result.largest.sin6_addr, address.bytes.data(), address.bytes.size());
  }
  return result;
}

std::string IpEndpoint::text() const { return fmt::format("{} port {}", address.text(), port); }

}  // namespace plumb::core::tcp
