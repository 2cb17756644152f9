#include "wire/address.hpp"

// docs/wire-format.md describes the bytes.

namespace plumb::core {
namespace {

constexpr std::uint32_t kAddressMagic = 0x626d6c70;  // "plmb"

Status malformed_address(std::string_view fault) {
  return fail(Code::protocol, "a peer's endpoint address {}; check that all ranks run plumb",
              fault);
}

Representation read_representation(WireReader& reader) {
  Representation representation;
  representation.big_endian = reader.get_flag();
  for (auto left = reader.get<std::uint8_t>(); left > 0 && reader.ok(); --left) {
    representation.elements.push_back({.size = reader.get<std::uint8_t>(),
                                       .alignment = reader.get<std::uint8_t>(),
                                       .digits = reader.get<std::uint8_t>()});
  }
  return representation;
}

}  // namespace

const EndpointAddress::Entry* EndpointAddress::find(TransportId transport) const {
  for (const Entry& entry : entries) {
    if (entry.transport == transport) return &entry;
  }
  return nullptr;
}

// FNV-1a, since the standard library's hash differs between builds.
std::uint64_t node_digest(std::string_view node) {
  std::uint64_t digest = 0xcbf29ce484222325;
  for (const char letter : node)
    digest = (digest ^ static_cast<unsigned char>(letter)) * 0x100000001b3;
  return digest;
}

void put_wire_version(WireWriter& writer) { writer.put(kAddressMagic).put(kWireVersion); }

Status check_wire_version(WireReader& reader) {
  const auto magic = reader.get<std::uint32_t>();
  const auto version = reader.get<std::uint16_t>();
  if (!reader.ok()) return malformed_address("is cut short");
  if (magic != kAddressMagic) return malformed_address("does not start as plumb's do");
  if (version == kWireVersion) return {};
  return fail(Code::unreachable,
              "a peer speaks version {} of plumb's wire format and this process version {}; run "
              "the same release of plumb on all ranks",
              version, kWireVersion);
}

ByteString encode(const EndpointAddress& address) {
  WireWriter body;
  body.put(address.process).put_text(address.node).put_text(address.host_name);
  body.put_flag(address.representation.big_endian);
  body.put(static_cast<std::uint8_t>(address.representation.elements.size()));
  for (const auto& element : address.representation.elements) {
    body.put(element.size).put(element.alignment).put(element.digits);
  }
  body.put(static_cast<std::uint8_t>(address.entries.size()));
  for (const auto& entry : address.entries) body.put(entry.transport).put_bytes(entry.bytes);
  WireWriter frame;
  put_wire_version(frame);
  return frame.put_bytes(body.take()).take();
}

Result<EndpointAddress> decode_address(ConstBytes bytes) {
  WireReader frame(bytes);
  PLUMB_TRY(check_wire_version(frame));
  // Bytes past the body are left alone: an all-gather pads addresses to one length.
  WireReader body(frame.get_bytes());
  if (!frame.ok()) return malformed_address("is cut short");

  EndpointAddress address;
  address.process = body.get<ProcessId>();
  address.node = body.get_text();
  address.host_name = body.get_text();
  address.representation = read_representation(body);
  for (auto left = body.get<std::uint8_t>(); left > 0; --left) {
    const auto transport = body.get<TransportId>();
    const ConstBytes entry = body.get_bytes();
    if (!body.ok()) break;
    if (index_of(transport) >= kTransportCount) continue;
    if (address.find(transport) != nullptr) return malformed_address("lists a transport twice");
    address.entries.push_back({transport, ByteString(entry.begin(), entry.end())});
  }
  if (!body.finished()) return malformed_address("has lengths that do not add up");
  return address;
}

}  // namespace plumb::core
