#pragma once

#include <cstdint>
#include <map>
#include <memory>

#include "transports/fabric/fabric.hpp"

// Turns a fabric's packets into an ordered stream in each direction between two processes.
//
// Packets are numbered, because no fabric promises to complete them in order. A sender runs at most
// kCredit packets ahead of the acknowledgements, which bounds what any library queues for a slow
// target. docs/fabrics.md gives the format.

namespace plumb::core::fabric {

enum class PacketKind : std::uint8_t {
  hello,  // First: tells the peer where to send acknowledgements.
  data,
  goodbye,          // Last.
  acknowledgement,  // Has no number.
};

struct PacketHeader {
  ProcessId from{};
  std::uint64_t number = 0;
  std::uint64_t acknowledged = 0;  // How many packets the sender has received in order.
  PacketKind kind{};
};
inline constexpr std::size_t kPacketHeaderBytes = 32;

// `packet` has kPacketHeaderBytes or more.
PacketHeader read_packet_header(ConstBytes packet);

// This process, as its channels see it.
struct Home {
  ProcessId id{};
  std::unique_ptr<Fabric> fabric{};
  ByteString entry{};
};

class Channel {
 public:
  static constexpr std::uint64_t kCredit = 32;

  Channel(Home& home, ProcessId peer) : home_(home), peer_(peer) {}

  void introduce(const Contact& peer);
  // The entry is empty until introduce() or the peer's hello.
  Contact contact() const { return {peer_, same_node_, entry_}; }
  // Opened at the first call.
  Result<Link*> link();

  Result<std::size_t> write(std::span<const ConstBytes> pieces);
  void accept(ConstBytes packet, Receiver& receiver);
  // Sends an acknowledgement or a goodbye if one is due. False if it must be called again.
  bool advance();

  // Whether no packet has gone either way, though one was offered.
  bool is_connecting() const { return offered_ && !talked(); }

  // From now on advance() says goodbye, if the two have talked.
  void leave() { leaving_ = true; }
  // Whether the peer has all that was written, or no longer wants it.
  bool has_left() const;

  // Why the peer is gone, if it is.
  const Status& failure() const { return failure_.ok() ? sends_->failure : failure_; }
  void give_up(const Status& why);

 private:
  bool talked() const { return sent_ > 0 || received_ > 0; }
  bool greet();
  // Returns how many of the pieces' bytes, after the first `skip`, went; nothing if refused.
  std::optional<std::size_t> send(PacketKind kind, std::span<const ConstBytes> pieces = {},
                                  std::size_t skip = 0);
  void deliver(ConstBytes packet, Receiver& receiver);

  Home& home_;
  ProcessId peer_;
  bool same_node_ = false;
  ByteString entry_;
  std::unique_ptr<Link> link_;
  BatchPtr sends_ = std::make_shared<Batch>();
  Status failure_;

  std::uint64_t sent_ = 0;
  std::uint64_t confirmed_ = 0;  // Of those sent.
  std::uint64_t received_ = 0;
  std::uint64_t acknowledged_ = 0;             // Of those received.
  std::map<std::uint64_t, ByteString> early_;  // By number; fewer than kCredit.
  bool offered_ = false;
  bool leaving_ = false;
  bool said_goodbye_ = false;
  bool heard_goodbye_ = false;
};

// The two parts of a fabric transport's entry in the endpoint address.
struct FabricEntry {
  ConstBytes fabric;
  ConstBytes lifeline;
};
ByteString encode_entry(const FabricEntry& entry);
Result<FabricEntry> decode_entry(ConstBytes bytes);

}  // namespace plumb::core::fabric
