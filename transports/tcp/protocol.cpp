#include "transports/tcp/protocol.hpp"

#include <unistd.h>

#include <algorithm>

#include "wire/address.hpp"
#include "wire/codec.hpp"

namespace plumb::core::tcp {
namespace {

constexpr std::uint32_t kHelloMagic = 0x68626c70;  // "plbh"

void read_into(WireReader& reader, Bytes field) {
  const ConstBytes bytes = reader.get_raw(field.size());
  std::copy(bytes.begin(), bytes.end(), field.begin());
}

}  // namespace

Result<Token> random_token() {
  Token token;
  if (::getentropy(token.data(), token.size()) != 0) return system_failure("getentropy");
  return token;
}

bool same_token(const Token& one, const Token& other) {
  // Volatile, so that the compiler cannot stop at the first difference.
  volatile unsigned difference = 0;
  for (std::size_t i = 0; i < one.size(); ++i) {
    difference = difference | std::to_integer<unsigned>(one[i] ^ other[i]);
  }
  return difference == 0;
}

ByteString encode(const Listing& listing) {
  WireWriter writer;
  writer.put_raw(listing.secret).put_raw(listing.countersign).put(listing.loopback_port);
  writer.put(static_cast<std::uint8_t>(listing.endpoints.size()));
  for (const IpEndpoint& endpoint : listing.endpoints) {
    writer.put_raw(endpoint.address.bytes).put(endpoint.port);
  }
  return writer.take();
}

Result<Listing> decode_listing(ConstBytes bytes) {
  WireReader reader(bytes);
  Listing listing;
  read_into(reader, listing.secret);
  read_into(reader, listing.countersign);
  listing.loopback_port = reader.get<std::uint16_t>();
  const std::size_t count = reader.get<std::uint8_t>();
  listing.endpoints.resize(std::min(count, kMaxEndpoints));
  for (IpEndpoint& endpoint : listing.endpoints) {
    read_into(reader, endpoint.address.bytes);
    endpoint.port = reader.get<std::uint16_t>();
  }
  if (!reader.finished() || count > kMaxEndpoints) {
    return fail(Code::protocol, "the peer's tcp address is malformed");
  }
  return listing;
}

ByteString encode(const Hello& hello) {
  WireWriter writer;
  writer.put(kHelloMagic).put(kWireVersion).put_raw(hello.secret).put(hello.from).put(hello.to);
  return writer.take();
}

std::optional<Hello> decode_hello(ConstBytes bytes) {
  WireReader reader(bytes);
  const auto magic = reader.get<std::uint32_t>();
  const auto version = reader.get<std::uint16_t>();
  Hello hello;
  read_into(reader, hello.secret);
  hello.from = reader.get<ProcessId>();
  hello.to = reader.get<ProcessId>();
  if (!reader.finished() || magic != kHelloMagic || version != kWireVersion) return std::nullopt;
  return hello;
}

}  // namespace plumb::core::tcp
