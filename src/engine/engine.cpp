#include "engine/engine.hpp"

#include <algorithm>
#include <random>

#include "base/counters.hpp"
#include "base/settings.hpp"
#include "kernels/copy.hpp"

namespace plumb::core {

// Sorts one peer's records between the engine and the service.
class Engine::Sink final : public RecordSink {
 public:
  Sink(Engine& engine, Peer& from) : engine_(engine), from_(from) {}

  void handle(const MessageHeader& header, ConstBytes payload) override {
    // Also from a peer that is gone: this may be why.
    if (header.kind == MessageKind::failure_notice) return take_notice(header);
    if (!from_.gone.ok()) return;
    if (header.kind == MessageKind::collective) {
      add_to_collective(header, payload);
    } else if (header.kind != MessageKind::ping) {
      engine_.service_->handle(from_, header, payload);
    }
  }

  Bytes place(const MessageHeader& header) override {
    if (!from_.gone.ok()) return {};
    return engine_.service_->place(from_, header);
  }

  void placed(const MessageHeader& header) override {
    if (from_.gone.ok()) engine_.service_->placed(from_, header);
  }

 private:
  void take_notice(const MessageHeader& header) {
    const auto is = [&](NoticeKind notice) {
      return header.offset == static_cast<std::uint64_t>(notice);
    };
    Peer* const failed = engine_.hear_of(ProcessId{header.argument});
    if (is(NoticeKind::team_knows) && failed != nullptr) failed->team_knows_of_failure = true;
    if (is(NoticeKind::answer) && from_.unanswered_notices > 0) --from_.unanswered_notices;
    if (is(NoticeKind::answer_wanted)) {
      MessageHeader answer{.kind = header.kind, .argument = header.argument};
      answer.offset = static_cast<std::uint64_t>(NoticeKind::answer);
      engine_.append(from_, answer);
    }
  }

  // A message's pieces are sent together, so only the newest message can be unfinished.
  void add_to_collective(const MessageHeader& header, ConstBytes payload) {
    std::vector<CollectiveMessage>& messages = from_.collectives;
    if (messages.empty() || messages.back().bytes.size() >= messages.back().length) {
      messages.push_back({header.context, header.argument, {}});
    }
    ByteString& bytes = messages.back().bytes;
    bytes.insert(bytes.end(), payload.begin(), payload.end());
  }

  Engine& engine_;
  Peer& from_;
};

std::uint64_t random_identifier() {
  std::random_device source;
  return std::uniform_int_distribution<std::uint64_t>(1)(source);
}

Engine::Engine() : id_(ProcessId{random_identifier()}) {}

Engine::~Engine() = default;

Result<Transport*> Engine::open(TransportId id) {
  if (transports_[index_of(id)] == nullptr) {
    PLUMB_TRY(settings());
    PLUMB_LET(opened, open_transport(id, {id_, *settings(), &lasting_}));
    install(id, std::move(opened));
  }
  return &transport(id);
}

void Engine::install(TransportId id, std::unique_ptr<Transport> transport) {
  const Abilities abilities = transport->abilities();
  if (abilities.message || (abilities.copy && !abilities.copies_at_once)) {
    polled_.push_back(transport.get());
  }
  abilities_[index_of(id)] = abilities;
  transports_[index_of(id)] = std::move(transport);
}

Peer& Engine::peer(ProcessId id) {
  if (recent_peer_ == nullptr || recent_peer_->id != id) {
    recent_peer_ = &peers_[id];
    recent_peer_->id = id;
  }
  return *recent_peer_;
}

void Engine::append(Peer& to, MessageHeader header, ConstBytes payload) {
  header.payload_bytes = static_cast<std::uint32_t>(payload.size());
  copy_bytes(append(to, header).data(), payload.data(), payload.size());
}

void Engine::lend(Peer& to, MessageHeader header, ConstBytes payload) {
  header.payload_bytes = static_cast<std::uint32_t>(payload.size());
  note_output(to);
  to.outbox.lend(header, payload);
}

Stream* Engine::stream_to(Peer& peer) {
  if (!peer.gone.ok()) return nullptr;
  if (peer.stream != nullptr) return peer.stream.get();
  if (!peer.messenger) {
    give_up_on(peer, fail(Code::protocol, "it sent a request before wire-up"));
    return nullptr;
  }
  auto stream = transport(*peer.messenger).connect(peer.contact(*peer.messenger));
  if (!stream.ok()) {
    give_up_on(peer, stream.status());
    return nullptr;
  }
  Counters::mine().count(Event::connections);
  peer.stream = std::move(*stream);
  return peer.stream.get();
}

void Engine::set_stalled(Peer& peer, bool stalled) {
  stalled_peers_ -= static_cast<std::size_t>(std::exchange(peer.stalled, stalled));
  stalled_peers_ += static_cast<std::size_t>(stalled);
}

bool Engine::push(Peer& to) {
  const std::size_t backlog = to.outbox.backlog();
  if (backlog == 0) return false;
  bool moved = true;
  if (Stream* stream = stream_to(to)) {
    const Result<bool> drained = to.outbox.drain(*stream);
    if (drained.ok()) {
      moved = *drained;
    } else {
      give_up_on(to, drained.status());
    }
  }
  if (!to.gone.ok()) to.outbox.clear();
  to.bytes_drained += backlog - to.outbox.backlog();
  set_stalled(to, to.outbox.backlog() > 0);
  if (!to.stalled) to.outbox.return_buffer(spare_buffer_);
  return moved;
}

bool Engine::drain_outboxes() {
  bool moved = false;
  for (Peer* peer : with_output_) moved |= push(*peer);
  std::erase_if(with_output_, [](Peer* peer) {
    peer->has_output = peer->outbox.backlog() > 0;
    return !peer->has_output;
  });
  return moved;
}

void Engine::list_output(Peer& peer) {
  with_output_.push_back(&peer);
  peer.has_output = true;
}

bool Engine::poll() {
  bool worked = false;
  for (Transport* transport : polled_) worked |= transport->poll(*this);
  if (has_output()) worked |= drain_outboxes();
  return service_->advance() || worked;
}

void Engine::take_in_arrivals() {
  // Each poll takes many records, and no transport buffers as many as these polls take.
  constexpr int kMostPolls = 4096;
  for (int polls = 0; polls < kMostPolls && poll(); ++polls) {
  }
}

std::vector<Peer*> Engine::connected_peers() {
  std::vector<Peer*> connected;
  for (auto& [id, peer] : peers_) {
    if (peer.messenger && peer.is_connected()) connected.push_back(&peer);
  }
  return connected;
}

void Engine::receive(ProcessId from, ConstBytes bytes) {
  Peer& sender = peer(from);
  if (sender.gone.code() == Code::protocol) return;
  sender.has_spoken = true;
  Sink sink(*this, sender);
  if (!sender.reassembler.feed(bytes, sink)) {
    give_up_on(sender, fail(Code::protocol, "it sent bytes that are not a plumb message"));
  }
}

Bytes Engine::landing_zone(ProcessId from) { return peer(from).reassembler.landing_zone(); }

void Engine::landed(ProcessId from, std::size_t bytes) {
  Peer& sender = peer(from);
  Sink sink(*this, sender);
  sender.reassembler.landed(bytes, sink);
}

void Engine::lost(ProcessId peer_id, const Status& why) { give_up_on(peer(peer_id), why); }

void Engine::check_on(Peer& peer) {
  if (!peer.gone.ok() || !peer.messenger) return;
  // A transport with connections learns of an end only on one of them.
  if (peer.stream == nullptr && !abilities(peer.messenger).sees_liveness) {
    append(peer, {.kind = MessageKind::ping});
  }
  const auto liveness = transport(*peer.messenger).liveness(peer.contact(*peer.messenger));
  if (liveness == Transport::Liveness::running) return;
  take_last_words(peer);
  if (liveness == Transport::Liveness::finished) {
    give_up_on(peer, fail(Code::peer_failed, "it has finalized already"));
  } else {
    give_up_on(peer, fail(Code::peer_failed, "its process ended without finalizing"));
    note_failure(peer);
  }
}

void Engine::give_up_on(Peer& peer, const Status& why) {
  if (peer.gone.ok()) peer.gone = why;
  peer.reassembler.discard_landing();
}

void Engine::take_last_words(Peer& ended) {
  take_in_arrivals();
  if (!ended.messenger) return;
  const TransportId id = *ended.messenger;
  if (const auto failed = transport(id).failure_posted_by(ended.contact(id))) hear_of(*failed);
}

Peer* Engine::hear_of(ProcessId failed) {
  const auto known = peers_.find(failed);
  if (known == peers_.end()) return nullptr;
  Peer& peer = known->second;
  peer.failure_is_hearsay |= !peer.failed;
  note_failure(peer);
  return &peer;
}

void Engine::note_failure(Peer& peer) {
  if (peer.id == id_ || peer.failed) return;
  if (failed_.empty()) {
    for (Transport* transport : polled_) transport->post_failure(peer.id);
  }
  failed_.push_back(&peer);
  peer.failed = true;
  give_up_on(peer, fail(Code::peer_failed, "another rank has lost it"));
  has_failures_.store(true, std::memory_order_relaxed);
}

void Engine::send_failure_notice(Peer& to, const Peer& failed, NoticeKind notice) {
  if (!to.gone.ok()) return;
  append(to, {.kind = MessageKind::failure_notice,
              .offset = static_cast<std::uint64_t>(notice),
              .argument = static_cast<std::uint64_t>(failed.id)});
  if (notice == NoticeKind::answer_wanted) ++to.unanswered_notices;
}

}  // namespace plumb::core
