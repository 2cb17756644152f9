#pragma once

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <vector>

#include "tests/window/lone_target.hpp"
#include "window/dispatcher.hpp"

namespace plumb::core {

// The target's side of the real protocol with no transport below it, so that a test can send it
// records that no origin would. It has a plain window and a dynamic one, each over a heap block of
// its own so that ASan sees a stray access.
class PlayedOrigin final : private Stream, private RecordSink {
 public:
  static constexpr std::uint64_t kPlain = 1;
  static constexpr std::uint64_t kDynamic = 2;
  static constexpr std::size_t kWindowBytes = 40 * kKiB;

  struct Response {
    Status refusal;  // Of the first fault.
    std::size_t replies = 0;
  };

  PlayedOrigin() {
    engine_.install(TransportId::tcp, std::make_unique<SilentTransport>());
    responder_.add(plain_.served);
    responder_.add(dynamic_.served);
    if (!dynamic_.served.regions.attach(region(), kWindowBytes).ok()) std::abort();
  }

  std::uint64_t region() const { return address_of(region_memory.data()); }
  bool detach_region() { return dynamic_.served.regions.detach(region()).ok(); }
  void free_plain_window() { responder_.remove(kPlain); }
  bool is_cut_off() const { return !peer_.gone.ok(); }

  // The header is framable, and has the payload's length.
  Response send(const MessageHeader& header, ConstBytes payload) {
    // As the engine does, pass on nothing once the peer is cut off.
    if (is_cut_off()) return {};
    if (payload.size() <= kMaxPayloadBytes) {
      dispatcher_.handle(peer_, header, payload);
    } else {
      const Bytes room = dispatcher_.place(peer_, header);
      std::copy_n(payload.begin(), room.size(), room.begin());
      if (!is_cut_off()) dispatcher_.placed(peer_, header);
    }
    dispatcher_.advance();
    if (!peer_.outbox.drain(*this).ok()) std::abort();
    return std::exchange(response_, {});
  }

  ByteString plain_memory = ByteString(kWindowBytes);
  ByteString region_memory = ByteString(kWindowBytes);

 private:
  // A record can make the target ask its transport whether a lock's holder still runs.
  struct SilentTransport final : Transport {
    Abilities abilities() const override { return {}; }
    Result<ByteString> address(Scope /*scope*/) override { return ByteString(); }
    Status probe(const Contact& /*peer*/) override { return {}; }
  };

  Result<std::size_t> write(std::span<const ConstBytes> pieces) override {
    if (!answers_.feed(pieces.front(), *this)) return fail(Code::protocol, "a bad answer");
    return pieces.front().size();
  }
  void handle(const MessageHeader& header, ConstBytes payload) override {
    WireReader reader(payload);
    if (header.kind == MessageKind::fault) response_.refusal.keep_first(get_status(reader));
    if (header.kind == MessageKind::reply) ++response_.replies;
  }
  Bytes place(const MessageHeader& header) override {
    bulk_.resize(header.payload_bytes);
    return bulk_;
  }
  void placed(const MessageHeader& header) override { handle(header, bulk_); }

  Engine engine_;
  Peer& peer_ = engine_.peer(ProcessId{7});
  std::shared_ptr<const Roster> members_ = roster_of(engine_, {engine_.id(), peer_.id});
  LoneTarget plain_{members_, kPlain, plain_memory};
  LoneTarget dynamic_{members_, kDynamic, {}};
  Responder responder_{engine_};
  Sessions sessions_{engine_};
  KeyDirectory keys_{engine_};
  Dispatcher dispatcher_{engine_, responder_, sessions_, keys_};
  Reassembler answers_;
  ByteString bulk_;
  Response response_;
};

// The payload of a scattered record: the runs, then `data_bytes` bytes that are not zero.
inline ByteString payload_of(const std::vector<WireRun>& runs, std::size_t data_bytes) {
  ByteString payload(run_list_bytes(runs.size()) + data_bytes, std::byte{0x3c});
  for (std::size_t i = 0; i < runs.size(); ++i) encode_run(runs[i], &payload[i * kWireRunBytes]);
  return payload;
}

}  // namespace plumb::core
