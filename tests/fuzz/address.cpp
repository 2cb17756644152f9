// Endpoint addresses, the built-in transports' entries in them, and the TCP hello.

#include "wire/address.hpp"

#include <algorithm>

#include "tests/fuzz/fuzz.hpp"
#include "transports/shm/inbox.hpp"
#include "transports/tcp/protocol.hpp"
#include "wire/codec.hpp"

namespace plumb::core {
namespace {

void check_address(ConstBytes bytes) {
  const auto address = decode_address(bytes);
  if (!address.ok()) return expect(!address.status().message().empty(), "a refusal has a reason");
  const ByteString again = encode(*address);
  const auto twice = decode_address(again);
  expect(again.size() <= bytes.size(), "an address holds no more than its bytes");
  expect(twice.ok() && *twice == *address, "an address survives encoding");
}

void expect_same(const ByteString& encoded, ConstBytes input) {
  expect(std::equal(encoded.begin(), encoded.end(), input.begin(), input.end()),
         "what decodes has one encoding");
}

}  // namespace

void fuzz(ConstBytes input) {
  check_address(input);
  // Also as the body of a good frame, whose length a search would rarely keep right.
  const ByteString sample = encode(EndpointAddress{});
  check_address(WireWriter().put_raw(ConstBytes(sample).first(6)).put_bytes(input).take());

  if (const auto keys = shm::decode_inbox_keys(input); keys.ok()) expect_same(encode(*keys), input);
  if (const auto hello = tcp::decode_hello(input)) expect_same(encode(*hello), input);
  if (const auto listing = tcp::decode_listing(input); listing.ok()) {
    expect_same(encode(*listing), input);
    for (const tcp::IpEndpoint& endpoint : listing->endpoints) {
      expect(tcp::IpAddress::parse(endpoint.address.text()) == endpoint.address,
             "an IP address survives printing");
    }
  }
}

}  // namespace plumb::core
