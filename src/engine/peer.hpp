#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "base/futex.hpp"
#include "base/names.hpp"
#include "engine/outbox.hpp"
#include "engine/reassembler.hpp"
#include "transports/transport.hpp"
#include "wire/address.hpp"

namespace plumb::core {

// One step's data of a collective call.
struct CollectiveMessage {
  std::uint64_t context = 0;
  std::uint64_t length = 0;  // Whole when `bytes` has this many.
  ByteString bytes;
};

// What the layer above keeps for a peer.
class PeerState {
 public:
  virtual ~PeerState() = default;
};

// A process that this one has dealt with, or this one. Lives as long as the engine, under its lock.
struct Peer {
  ProcessId id{};
  EndpointAddress address;
  bool same_node = false;

  std::optional<TransportId> messenger;
  std::optional<TransportId> copier;

  std::unique_ptr<Stream> stream;
  bool stream_is_open = false;
  // While records wait and no stream can be made.
  std::optional<Clock::time_point> unreached_since;
  Outbox outbox;
  bool has_output = false;  // It is in the engine's list of outboxes to drain.
  bool stalled = false;     // Its stream refused bytes at the last attempt.
  bool has_spoken = false;
  std::uint64_t bytes_drained = 0;  // From the outbox, over all time.
  Reassembler reassembler;
  std::vector<CollectiveMessage> collectives;
  std::unique_ptr<PeerState> state;

  Status gone;                      // Why nothing more will come from it.
  bool failed = false;              // It died, or a call needed it: its teams cannot go on.
  bool failure_is_hearsay = false;  // Another rank found that, and tells its team.
  bool failure_passed_on = false;
  bool team_knows_of_failure = false;
  int unanswered_notices = 0;  // That were sent to it.

  TransportId message_carrier() const { return messenger.value_or(TransportId::self); }
  std::uint64_t bytes_submitted() const { return bytes_drained + outbox.backlog(); }
  bool is_connected() const { return stream != nullptr || has_spoken; }
  bool is_polling() const { return stream != nullptr && stream->peer_is_polling(); }

  Contact contact(TransportId transport) const {
    const EndpointAddress::Entry* entry = address.find(transport);
    return {id, same_node, entry != nullptr ? ConstBytes(entry->bytes) : ConstBytes()};
  }
};

}  // namespace plumb::core
