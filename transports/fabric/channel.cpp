#include "transports/fabric/channel.hpp"

#include <algorithm>
#include <cstring>

#include "wire/codec.hpp"

namespace plumb::core::fabric {
namespace {

void write_packet_header(const PacketHeader& header, Bytes packet) {
  store_le(&packet[0], header.from);
  store_le(&packet[8], header.number);
  store_le(&packet[16], header.acknowledged);
  store_le(&packet[24], static_cast<std::uint64_t>(header.kind));
}

// Fills `room` from the pieces' bytes after the first `skip`, and returns how many it took.
std::size_t gather(std::span<const ConstBytes> pieces, std::size_t skip, Bytes room) {
  std::size_t filled = 0;
  for (const ConstBytes piece : pieces) {
    if (filled == room.size()) break;
    const std::size_t skipped = std::min(skip, piece.size());
    const std::size_t bytes = std::min(piece.size() - skipped, room.size() - filled);
    if (bytes > 0) std::memcpy(&room[filled], &piece[skipped], bytes);
    skip -= skipped;
    filled += bytes;
  }
  return filled;
}

}  // namespace

PacketHeader read_packet_header(ConstBytes packet) {
  return {.from = load_le<ProcessId>(&packet[0]),
          .number = load_le<std::uint64_t>(&packet[8]),
          .acknowledged = load_le<std::uint64_t>(&packet[16]),
          .kind = load_le<PacketKind>(&packet[24])};
}

ByteString encode_entry(const FabricEntry& entry) {
  return WireWriter().put_bytes(entry.fabric).put_bytes(entry.lifeline).take();
}

Result<FabricEntry> decode_entry(ConstBytes bytes) {
  WireReader reader(bytes);
  const FabricEntry entry{.fabric = reader.get_bytes(), .lifeline = reader.get_bytes()};
  if (!reader.finished() || entry.fabric.empty()) {
    return fail(Code::protocol, "the peer's fabric address is malformed");
  }
  return entry;
}

void Channel::introduce(const Contact& peer) {
  if (!entry_.empty()) return;
  same_node_ = peer.same_node;
  entry_.assign(peer.entry.begin(), peer.entry.end());
}

Result<Link*> Channel::link() {
  if (link_ == nullptr) {
    PLUMB_LET(entry, decode_entry(entry_));
    PLUMB_LET(opened, home_.fabric->link(entry.fabric, same_node_));
    link_ = std::move(opened);
  }
  return link_.get();
}

void Channel::give_up(const Status& why) {
  if (failure().ok()) failure_ = why;
}

std::optional<std::size_t> Channel::send(PacketKind kind, std::span<const ConstBytes> pieces,
                                         std::size_t skip) {
  const bool numbered = kind != PacketKind::acknowledgement;
  if (numbered && sent_ - confirmed_ == kCredit) return std::nullopt;
  const Bytes packet = home_.fabric->blank_packet();
  if (packet.empty()) return std::nullopt;

  write_packet_header({home_.id, sent_, received_, kind}, packet);
  const std::size_t payload = gather(pieces, skip, packet.subspan(kPacketHeaderBytes));
  offered_ = true;
  const Result<Link*> way = link();
  const Result<bool> went =
      way.ok() ? (*way)->send(kPacketHeaderBytes + payload, sends_) : way.status();
  if (!went.ok()) give_up(went.status());
  if (!went.ok() || !*went) return std::nullopt;

  if (numbered) ++sent_;
  acknowledged_ = received_;
  return payload;
}

bool Channel::greet() {
  if (sent_ > 0) return true;
  const ByteString hello = WireWriter().put_flag(same_node_).put_bytes(home_.entry).take();
  const ConstBytes piece = hello;
  return send(PacketKind::hello, {&piece, 1}).has_value();
}

Result<std::size_t> Channel::write(std::span<const ConstBytes> pieces) {
  std::size_t total = 0;
  for (const ConstBytes piece : pieces) total += piece.size();
  std::size_t taken = 0;
  while (taken < total && failure().ok() && !heard_goodbye_ && greet()) {
    const std::optional<std::size_t> went = send(PacketKind::data, pieces, taken);
    if (!went) break;
    taken += *went;
  }
  // A failure waits for Receiver::lost(), which follows the peer's last data.
  return taken;
}

void Channel::accept(ConstBytes packet, Receiver& receiver) {
  const PacketHeader header = read_packet_header(packet);
  const bool numbered = header.kind < PacketKind::acknowledgement;
  if (header.kind > PacketKind::acknowledgement || header.acknowledged > sent_ ||
      (numbered && header.number - received_ >= kCredit)) {
    give_up(fail(Code::protocol, "it sent a packet that does not belong in its stream"));
    return;
  }
  confirmed_ = std::max(confirmed_, header.acknowledged);
  if (!numbered) return;
  if (header.number != received_) {
    early_.try_emplace(header.number, packet.begin(), packet.end());
    return;
  }
  deliver(packet, receiver);
  while (!early_.empty() && early_.begin()->first == received_) {
    deliver(early_.begin()->second, receiver);
    early_.erase(early_.begin());
  }
}

void Channel::deliver(ConstBytes packet, Receiver& receiver) {
  ++received_;
  const PacketKind kind = read_packet_header(packet).kind;
  const ConstBytes payload = packet.subspan(kPacketHeaderBytes);
  if (kind == PacketKind::data) {
    receiver.receive(peer_, payload);
  } else if (kind == PacketKind::hello) {
    WireReader reader(payload);
    introduce({.process = peer_, .same_node = reader.get_flag(), .entry = reader.get_bytes()});
  } else {
    heard_goodbye_ = true;
  }
}

bool Channel::advance() {
  if (!failure().ok()) return true;
  if (heard_goodbye_) {
    // Goodbyes that cross answer each other, and the peer may have ended by now.
    if (!said_goodbye_ && !send(PacketKind::acknowledgement)) return false;
    give_up(fail(Code::peer_failed, "it has finalized already"));
    return true;
  }
  if (leaving_ && talked() && !said_goodbye_) {
    said_goodbye_ = greet() && send(PacketKind::goodbye);
    if (said_goodbye_) return true;
  }
  if (received_ - acknowledged_ >= kCredit / 2 && !send(PacketKind::acknowledgement)) return false;
  return !leaving_ || !talked() || said_goodbye_;
}

bool Channel::has_left() const {
  return !talked() || !failure().ok() || (said_goodbye_ && confirmed_ == sent_);
}

}  // namespace plumb::core::fabric
