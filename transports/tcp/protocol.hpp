#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "base/bytes.hpp"
#include "base/names.hpp"
#include "base/status.hpp"
#include "transports/tcp/ip_address.hpp"

// A process's tcp entry in its endpoint address, and the three steps that open a connection:
//
//   hello    The dialler shows the listener's secret, and names itself and the listener.
//   welcome  The listener shows its countersign, which no other listener can know.
//   commit   The dialler, which may have tried several addresses, chooses this connection.
//
// Neither side sends data before the commit. docs/wire-format.md describes the bytes.

namespace plumb::core::tcp {

using Token = std::array<std::byte, 16>;

Result<Token> random_token();
// In constant time.
bool same_token(const Token& one, const Token& other);

inline constexpr std::size_t kMaxEndpoints = 16;

struct Listing {
  Token secret{};
  Token countersign{};
  std::uint16_t loopback_port = 0;
  std::vector<IpEndpoint> endpoints;  // For peers on other nodes, best first.

  bool operator==(const Listing&) const = default;
};
ByteString encode(const Listing& listing);
Result<Listing> decode_listing(ConstBytes bytes);

struct Hello {
  Token secret{};
  ProcessId from{};
  ProcessId to{};

  bool operator==(const Hello&) const = default;
};
inline constexpr std::size_t kHelloBytes = 38;
ByteString encode(const Hello& hello);
std::optional<Hello> decode_hello(ConstBytes bytes);

inline constexpr std::array kCommit{std::byte{'!'}};

}  // namespace plumb::core::tcp
