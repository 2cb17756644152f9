#pragma once

#include <memory>

#include "transports/fabric/pins.hpp"
#include "transports/transport.hpp"

// What a fabric's library must do for open_fabric_transport(): carry packets, reliably but in any
// order, and copy to and from exposed memory.

namespace plumb::core::fabric {

// The most that libfabric's rxm sends without a rendezvous.
inline constexpr std::size_t kPacketBytes = 16 * kKiB;
inline constexpr std::size_t kSendPackets = 64;
// Sends and copies under way at once. More than that is back-pressure.
inline constexpr std::size_t kMaxOperations = 256;

inline Status broken_link(std::string_view library, std::string_view report) {
  return fail(Code::peer_failed, "{} reports: {}; the rank has ended, or the link to it is down",
              library, report);
}

// Operations under way, and the first failure among those that ended. Each operation shares it,
// because one to a dead peer can outlive whoever started it.
struct Batch {
  std::size_t pending = 0;
  Status failure;
  bool abandoned = false;  // Its RemoteMemory has ended.

  void end(const Status& outcome) {
    --pending;
    if (failure.ok()) failure = outcome;
  }
};

using BatchPtr = std::shared_ptr<Batch>;

// The way to one peer. It ends after its remote memories and before its fabric.
class Link {
 public:
  virtual ~Link() = default;

  // Sends the first `bytes` of the fabric's blank packet. False is back-pressure.
  virtual Result<bool> send(std::size_t bytes, const BatchPtr& batch) = 0;
  virtual Result<std::unique_ptr<RemoteMemory>> open_remote(ConstBytes key) = 0;
};

class PacketSink {
 public:
  // The packet lies at any address and is valid during the call only, which calls nothing of the
  // fabric but pins().expose().
  virtual void arrived(ConstBytes packet) = 0;

 protected:
  ~PacketSink() = default;
};

class Fabric {
 public:
  virtual ~Fabric() = default;

  virtual Device device() const = 0;
  virtual ConstBytes address() const = 0;
  virtual Status probe(ConstBytes address) const = 0;
  virtual Result<std::unique_ptr<Link>> link(ConstBytes address, bool same_node) = 0;
  virtual Pins& pins() = 0;

  // Where to write the next packet to send; empty while all are under way.
  virtual Bytes blank_packet() = 0;

  // Returns whether it found work. After a failure the fabric is of no more use.
  virtual Result<bool> poll(PacketSink& sink) = 0;
  virtual bool has_operations() const = 0;
  // The descriptor is always the same.
  virtual Sleep prepare_to_sleep() = 0;
};

// With Scope::node, the fabric listens on loopback only.
using OpenFabric = Result<std::unique_ptr<Fabric>> (*)(Scope scope, const Settings& settings);

Result<std::unique_ptr<Transport>> open_fabric_transport(OpenFabric open,
                                                         const TransportContext& context);

}  // namespace plumb::core::fabric
