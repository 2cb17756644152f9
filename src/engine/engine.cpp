#include "engine/engine.hpp"

#include <algorithm>
#include <random>

#include "base/counters.hpp"
#include "base/report.hpp"
#include "base/settings.hpp"
#include "kernels/copy.hpp"

namespace plumb::core {
namespace {

constexpr std::chrono::milliseconds kReconnectPause{20};

// Stands in for a stream that cannot be made yet.
class FullStream final : public Stream {
 public:
  Result<std::size_t> write(std::span<const ConstBytes> /*pieces*/) override {
    return std::size_t{0};
  }
};

}  // namespace

// Sorts one peer's records between the engine and the service.
class Engine::Sink final : public RecordSink {
 public:
  Sink(Engine& engine, Peer& from) : engine_(engine), from_(from) {}

  void handle(const MessageHeader& header, ConstBytes payload) override {
    // Also from a peer that is gone: this may be why.
    if (header.kind == MessageKind::failure_notice) return take_notice(header, payload);
    if (!from_.gone.ok()) return;
    if (header.kind == MessageKind::collective) {
      add_to_collective(header, payload);
    } else if (header.kind == MessageKind::ping) {
      engine_.roll_call_.take_ping(from_, header);
    } else {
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
  void take_notice(const MessageHeader& header, ConstBytes payload) {
    const auto is = [&](NoticeKind notice) {
      return header.offset == static_cast<std::uint64_t>(notice);
    };
    const ProcessId id{header.argument};
    Peer* const failed = engine_.hear_of(id);
    if (is(NoticeKind::answer) && from_.unanswered_notices > 0) --from_.unanswered_notices;
    if (is(NoticeKind::answer_wanted))
      engine_.append(from_, failure_notice(id, NoticeKind::answer));
    if (failed == nullptr) return;
    NoticeTree& tree = engine_.notice_tree_;
    if (is(NoticeKind::pass_on)) tree.pass_on(from_, *failed, header, payload);
    if (is(NoticeKind::passed_on)) tree.passed_on(from_, header);
    if (is(NoticeKind::team_knows)) {
      failed->team_knows_of_failure = true;
      tree.team_knows(*failed);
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
  if (abilities.cheap_writes) cheap_messenger_.store(transport.get(), std::memory_order_release);
  abilities_[index_of(id)] = abilities;
  transports_[index_of(id)] = std::move(transport);
}

void Engine::add_book(std::shared_ptr<const AddressBook> book) {
  directory_.add(std::move(book));
  for (auto& [id, peer] : peers_) {
    if (peer.address.node.empty()) look_up(peer);
  }
}

Peer& Engine::peer(ProcessId id) {
  if (recent_peer_ != nullptr && recent_peer_->id == id) return *recent_peer_;
  auto known = peers_.find(id);
  if (known == peers_.end()) {
    Peer made;
    made.id = id;
    look_up(made);
    known = peers_.emplace(id, std::move(made)).first;
  }
  recent_peer_ = &known->second;
  return *recent_peer_;
}

void Engine::look_up(Peer& peer) {
  const std::optional<Directory::Listing> listing = directory_.find(peer.id);
  if (!listing) return;
  const auto [book, entry] = *listing;
  peer.address = book->table.address(entry);
  peer.same_node = book->table.node(entry) == book->table.node(book->own_entry);
  peer.messenger = book->links[entry].messenger();
  peer.copier = book->links[entry].copier();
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

Result<bool> Engine::open_stream(Peer& peer) {
  PLUMB_TRY(peer.gone);
  if (peer.stream_is_open) return true;
  if (!peer.messenger) return fail(Code::protocol, "it sent a request before wire-up");
  if (peer.stream == nullptr) {
    auto stream = transport(*peer.messenger).connect(peer.contact(*peer.messenger));
    if (!stream.ok() && !is_shortage(stream.status())) give_up_on(peer, stream.status());
    PLUMB_TRY(stream);
    peer.stream = std::move(*stream);
  }
  Result<bool> open = peer.stream->is_open();
  if (!open.ok()) {
    peer.stream.reset();
  } else if (*open) {
    Counters::mine().count(Event::connections);
    peer.stream_is_open = true;
  }
  return open;
}

// These records have no caller who could be refused, so they wait for the obstacle to pass. But the
// peer may be waiting for them, so not for ever.
[[gnu::noinline]] Stream& Engine::stream_for_backlog(Peer& peer) {
  static constinit FullStream full;
  const Result<bool> open = open_stream(peer);
  if (open.ok()) return *peer.stream;
  if (!peer.gone.ok()) return full;
  const Clock::time_point now = Clock::now();
  if (!peer.unreached_since) peer.unreached_since = now;
  const Clock::duration waited = now - *peer.unreached_since;
  if (waited > settings()->timeout) {
    give_up_on(peer, open.status());
  } else if (waited > settings()->timeout / 8) {
    warn_once(fmt::format("a message to {} has to wait: {}", peer.address.host_name,
                          open.status().message()));
  }
  poll_by(now + kReconnectPause);
  return full;
}

void Engine::set_stalled(Peer& peer, bool stalled) {
  stalled_peers_ -= static_cast<std::size_t>(std::exchange(peer.stalled, stalled));
  stalled_peers_ += static_cast<std::size_t>(stalled);
}

bool Engine::push(Peer& to) {
  const std::size_t backlog = to.outbox.backlog();
  if (backlog == 0) return false;
  bool moved = true;
  if (to.gone.ok()) {
    const Result<bool> drained =
        to.outbox.drain(to.stream_is_open ? *to.stream : stream_for_backlog(to));
    if (drained.ok()) {
      moved = *drained || !to.gone.ok();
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
  alarm_ = kNoAlarm;
  for (Transport* transport : polled_) worked |= transport->poll(*this);
  if (has_output()) worked |= drain_outboxes();
  const bool relayed = notice_tree_.advance();
  if (!service_->advance() && !relayed) return worked;
  drain_outboxes();
  return true;
}

void Engine::take_in_arrivals() {
  // Each poll takes many records, and no transport buffers as many as these polls take.
  constexpr int kMostPolls = 4096;
  for (int polls = 0; polls < kMostPolls && poll(); ++polls) {
  }
}

std::vector<Peer*> Engine::peers_in_touch() {
  std::vector<Peer*> in_touch;
  for (auto& [id, peer] : peers_) {
    if (peer.messenger && (peer.is_connected() || !peer.gone.ok())) in_touch.push_back(&peer);
  }
  return in_touch;
}

void Engine::receive(ProcessId from, ConstBytes bytes) {
  Peer& sender = peer(from);
  if (sender.gone.code() == Code::protocol) return;
  if (!std::exchange(sender.has_spoken, true)) ++speakers_;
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
  if (peer.gone.ok()) {
    peer.gone = why;
    gone_.push_back(&peer);
  }
  peer.reassembler.discard_landing();
}

void Engine::take_last_words(Peer& ended) {
  take_in_arrivals();
  if (!ended.messenger) return;
  const TransportId id = *ended.messenger;
  if (const auto failed = transport(id).failure_posted_by(ended.contact(id))) hear_of(*failed);
}

Peer* Engine::hear_of(ProcessId failed) {
  if (!peers_.contains(failed) && !directory_.find(failed)) return nullptr;
  Peer& known = peer(failed);
  known.failure_is_hearsay |= !known.failed;
  note_failure(known);
  return &known;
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
  append(to, failure_notice(failed.id, notice));
  if (notice == NoticeKind::answer_wanted) ++to.unanswered_notices;
}

}  // namespace plumb::core
