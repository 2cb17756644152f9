#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "base/alignment.hpp"
#include "base/bytes.hpp"
#include "base/names.hpp"
#include "base/settings.hpp"
#include "base/status.hpp"

// What the core asks of a transport. A transport has some of three abilities: map, copy and
// message. Unless a function says otherwise, the core calls it from one thread at a time, and it
// never blocks.

namespace plumb::core {

// A peer, as one transport sees it.
struct Contact {
  ProcessId process{};
  bool same_node = false;
  ConstBytes entry;  // What the peer's Transport::address() returned. Valid during the call only.
};

// Takes what a transport receives. Its functions call nothing of the transport but
// register_memory().
class Receiver {
 public:
  // The next bytes of `from`'s stream, cut anywhere, at any address; valid during the call only.
  virtual void receive(ProcessId from, ConstBytes bytes) = 0;

  // Where the next bytes of `from`'s stream belong, if that is known; otherwise empty. A transport
  // that would have to copy them anyway may read straight into it, and then calls landed().
  virtual Bytes landing_zone(ProcessId from) = 0;
  virtual void landed(ProcessId from, std::size_t bytes) = 0;

  // Nothing more will come from `peer`, and nothing more can be sent to it. Follows all its data.
  virtual void lost(ProcessId peer, const Status& why) = 0;

 protected:
  ~Receiver() = default;
};

// A reliable, ordered stream of bytes to one peer. The core frames its own records in it.
class Stream {
 public:
  virtual ~Stream() = default;

  // Takes a prefix of the pieces' bytes and returns its length; 0 is back-pressure. The pieces are
  // free for reuse on return. Bytes that are taken get sent without further calls, or by poll().
  virtual Result<std::size_t> write(std::span<const ConstBytes> pieces) = 0;

  // Whether the connection is made. Fails, and the stream has taken no byte and never will, if
  // either end is short of descriptors: see is_shortage().
  virtual Result<bool> is_open() const { return true; }

  // True if the peer is known to be polling, so that it would answer within a microsecond or so.
  // A hint. Thread-safe.
  virtual bool peer_is_polling() const { return false; }
};

// Whether a connection has failed for a cause that may pass, and that says nothing about the peer.
inline bool is_shortage(const Status& failure) {
  return failure.code() == Code::limit || failure.code() == Code::no_memory;
}

// Memory of this process that peers may copy to and from, for as long as this object lives.
class Registration {
 public:
  virtual ~Registration() = default;
  virtual ByteString key() const = 0;
};

// Memory whose end the core will announce by Transport::forget_memory(), so that a transport may
// keep it registered from one copy to the next.
class LastingMemory {
 public:
  // Ranges up to this size may be left out: copying them costs less than keeping track of them.
  static constexpr std::size_t kShortBytes = 16 * kKiB;

  // Such a range that holds all of `buffer`; empty if there is none.
  virtual Bytes around(ConstBytes buffer) const = 0;

 protected:
  ~LastingMemory() = default;
};

enum class Direction : std::uint8_t { put, get };

struct CopyPiece {
  std::byte* local = nullptr;
  std::uint64_t remote = 0;  // An address in the peer.
  std::uint64_t bytes = 0;   // Not 0.
};

// Copies to and from one registration of one peer, without the help of the peer's program.
class RemoteMemory {
 public:
  virtual ~RemoteMemory() = default;

  // Starts a prefix of the pieces and returns their number; 0 is back-pressure. Local addresses,
  // remote addresses and lengths all have the transport's copy_alignment.
  virtual Result<std::size_t> start(Direction direction, std::span<const CopyPiece> pieces) = 0;

  // Whether all that was started is complete at both ends. The core polls the transport and asks
  // again until it is, and keeps the local buffers until then.
  virtual Result<bool> settle() = 0;
};

struct Abilities {
  bool map = false;  // Peers that pass probe() can open each other's SharedFile.
  bool message = false;
  bool copy = false;
  // A write costs about as much as a cache miss, so gathering records gains little.
  bool cheap_writes = false;
  bool sees_liveness = false;  // Transport::liveness() knows of a peer's end without traffic.
  // RemoteMemory::start copies with the caller's processor: it is thread-safe and finishes its
  // pieces.
  bool copies_at_once = false;
  bool needs_registration = false;  // Otherwise one opened with an empty key reaches any address.
  Alignment copy_alignment{};
};

// How to sleep until a transport needs poll() again.
struct Sleep {
  int fd = -1;  // Becomes readable; -1 for none.
  // Set if work can arise without that. Zero: do not sleep.
  std::optional<std::chrono::microseconds> limit{};
};

// Whether peers on other nodes must be able to connect.
enum class Scope : std::uint8_t { node, network };

// What a transport runs on, for reports. A field is empty where it does not apply.
struct Device {
  std::string library;
  std::string provider;
  std::string nic;
};

class Transport {
 public:
  virtual ~Transport() = default;

  virtual Abilities abilities() const = 0;
  // Called after address() has succeeded.
  virtual Device device() const { return {}; }

  // This process's entry in the endpoint address. Called for each team; the scope only widens, and
  // entries that were given out before stay valid.
  virtual Result<ByteString> address(Scope scope) = 0;

  // Whether this transport can serve the peer, and if not, why and what would help. Called at
  // wire-up for every peer, so it is cheap, keeps next to nothing and opens no connection.
  virtual Status probe(const Contact& peer) = 0;

  // Whether the peer's process still runs, where that can be seen from here without traffic. A
  // process that is slow or stopped runs. Transports with connections report by Receiver::lost().
  // The peer has passed probe(). Bytes that it wrote before it ended may still await poll().
  enum class Liveness : std::uint8_t { running, finished, died };
  virtual Liveness liveness(const Contact& /*peer*/) { return Liveness::running; }

  // With `sees_liveness`: leaves the first failure that this process learns of where peers can read
  // it, also after its end. A sender that was killed in a write may have blocked their streams.
  virtual void post_failure(ProcessId /*failed*/) {}
  virtual std::optional<ProcessId> failure_posted_by(const Contact& /*peer*/) { return {}; }

  // The message ability. Called at the first message to a peer, and again only after a shortage.
  // Streams end before their transport.
  virtual Result<std::unique_ptr<Stream>> connect(const Contact& peer);

  // The copy ability. `memory` is not empty. Registrations and remote memories end before their
  // transport.
  virtual Result<std::unique_ptr<Registration>> register_memory(Bytes memory);
  virtual Result<std::unique_ptr<RemoteMemory>> open_remote(const Contact& peer, ConstBytes key);

  // See LastingMemory. Copies that are under way from that memory go on.
  virtual void forget_memory(ConstBytes /*memory*/) {}

  // Does a bounded amount of pending work. Returns whether it found any; work that it passed over
  // is found within a few calls, and prevents sleep.
  virtual bool poll(Receiver& /*receiver*/) { return false; }

  // With `cheap_writes`: whether poll() would find bytes. A hint. Thread-safe.
  virtual bool has_arrivals() const { return false; }

  // Called before a thread sleeps; other threads may use the transport meanwhile. The sleep must
  // end when bytes arrive, a copy completes or a stream that refused bytes has room again.
  virtual Sleep prepare_to_sleep() { return {}; }
  // Called once for each of those calls, when that thread has woken or has chosen not to sleep.
  virtual void woke() {}

  // Sets what peers' Stream::peer_is_polling() says about this process.
  virtual void set_polling(bool /*polling*/) {}

  // This process ends in good order. Returns true once all bytes that streams took are safe from
  // the transport's destruction; until then the core polls and asks again.
  virtual bool finish() { return true; }
};

struct TransportContext {
  ProcessId self{};
  const Settings& settings;
  const LastingMemory* lasting = nullptr;  // Null if there is none.
};

// Starts a transport, loading its plugin if it has one.
Result<std::unique_ptr<Transport>> open_transport(TransportId id, const TransportContext& context);

// Whether this machine has RDMA hardware. Loads no library.
bool has_rdma_hardware();

}  // namespace plumb::core
