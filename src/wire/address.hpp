#pragma once

#include <bit>
#include <cstdint>
#include <string>
#include <vector>

#include "base/bytes.hpp"
#include "base/names.hpp"
#include "base/status.hpp"
#include "wire/codec.hpp"

namespace plumb::core {

inline constexpr std::uint16_t kWireVersion = 2;

// How a process stores data. Peers must agree, so that the origin's `alignof` is the target's.
struct Representation {
  struct ElementShape {
    std::uint8_t size = 0;
    std::uint8_t alignment = 0;
    std::uint8_t digits = 0;  // Of the mantissa: tells the formats of `long double` apart.
    bool operator==(const ElementShape&) const = default;
  };
  bool big_endian = false;
  std::vector<ElementShape> elements;  // In the order of the element table.

  bool operator==(const Representation&) const = default;
};

// Everything that a peer needs to reach a process.
struct EndpointAddress {
  struct Entry {
    TransportId transport{};
    ByteString bytes;  // The transport's own format.
    bool operator==(const Entry&) const = default;
  };

  ProcessId process{};
  std::string node;  // Equal for processes that share a kernel and a network namespace.
  std::string host_name;
  Representation representation;
  std::vector<Entry> entries;

  const Entry* find(TransportId transport) const;
  bool operator==(const EndpointAddress&) const = default;
};

// Tells nodes apart, as their names do.
std::uint64_t node_digest(std::string_view node);

// The mark that starts an address. Another version is refused, naming both.
void put_wire_version(WireWriter& writer);
Status check_wire_version(WireReader& reader);

ByteString encode(const EndpointAddress& address);

// At any byte offset. Skips entries of unknown transports.
Result<EndpointAddress> decode_address(ConstBytes bytes);

}  // namespace plumb::core
