#include "wireup/wire_up.hpp"

#include <algorithm>
#include <array>

#include "base/report.hpp"
#include "base/settings.hpp"
#include "wire/contribution.hpp"
#include "wireup/identity.hpp"

namespace plumb::core {
namespace {

constexpr std::array kNodeTransports{TransportId::shm, TransportId::cma};
constexpr std::array kFabrics{TransportId::ofi, TransportId::ucx};

// The node's transports come first. Only if they leave some pair apart does a second phase start
// the network's, so a one-node job has no socket and loads no fabric.
class WireUp {
 public:
  WireUp(Progress& progress, Exchange& exchange)
      : progress_(progress),
        engine_(progress.engine()),
        exchange_(exchange),
        address_(own_address(engine_.id())) {}

  Result<Membership> run(const Status& refusal) {
    PLUMB_LET(offers, share(refusal.ok() ? offer_node_transports() : refusal));
    PLUMB_LET(findings, share(probe_node(offers)));
    if (read_findings(findings)) {
      PLUMB_LET(addresses, share(offer_network_transports()));
      PLUMB_TRY(share(probe_network(addresses)));
    }
    if (!notice_.empty() && exchange_.rank() == 0) warn_once(notice_);
    return Membership{roster_, exchange_.rank(), context_};
  }

 private:
  Result<std::vector<ByteString>> share(const Result<ByteString>& mine) {
    PLUMB_LET(all, exchange_.all_gather(encode_contribution(mine)));
    return decode_contributions(std::move(all));
  }

  static bool allowed(TransportId id) { return settings()->transports[index_of(id)]; }

  // Keeps why a transport cannot be used, for the message if nothing else serves either.
  void note_obstacle(TransportId id, const Status& why) {
    obstacles_[index_of(id)] = why;
    const bool missed =
        id == TransportId::shm || settings()->transports_named || why.code() == Code::no_memory;
    if (missed && notice_.empty()) {
      notice_ = fmt::format("{} is not usable, so a slower transport serves: {}", name_of(id),
                            why.message());
    }
  }

  bool offer(TransportId id, Scope scope) {
    if (!allowed(id)) return false;
    const Result<Transport*> transport = engine_.open(id);
    Result<ByteString> entry = transport.ok() ? (*transport)->address(scope) : transport.status();
    if (!entry.ok()) {
      note_obstacle(id, entry.status());
      return false;
    }
    address_.entries.push_back({id, std::move(*entry)});
    return true;
  }

  bool reaches(TransportId id, const Peer& peer) {
    if (address_.find(id) == nullptr) return false;
    const Status status = peer.address.find(id) == nullptr
                              ? fail(Code::unreachable, "the peer does not offer it")
                              : engine_.transport(id).probe(peer.contact(id));
    if (!status.ok()) note_obstacle(id, status);
    return status.ok();
  }

  Result<ByteString> offer_node_transports() {
    PLUMB_TRY(settings());
    const EngineLock lock = engine_.lock();
    PLUMB_TRY(progress_.prepare(lock));
    if (exchange_.size() > 1) {
      for (const TransportId id : kNodeTransports) offer(id, Scope::node);
      progress_.wake_watcher(lock);
    }
    return WireWriter().put(random_identifier()).put_raw(encode(address_)).take();
  }

  Status meet(const std::vector<ByteString>& offers) {
    Representation first;
    for (int rank = 0; rank < exchange_.size(); ++rank) {
      WireReader reader(offers[rank]);
      const auto nonce = reader.get<std::uint64_t>();
      Result<EndpointAddress> address = decode_address(reader.rest());
      if (!address.ok()) return address.status().within(fmt::format("address of rank {}", rank));
      if (rank == 0) {
        context_ = nonce;
        first = address->representation;
      }
      PLUMB_TRY(check_compatible(first, 0, address->representation, rank));
      Peer& peer = engine_.peer(address->process);
      if (peer.address.node.empty()) {
        peer.same_node = address->node == address_.node;
        address->representation = {};  // Checked; not worth its memory per peer.
        peer.address = std::move(*address);
      } else if (!peer.messenger) {
        // Only these: other threads read the names without the lock.
        peer.address.entries = std::move(address->entries);
      }
      roster_->peers.push_back(&peer);
    }
    return {};
  }

  bool lacks_messenger(const Peer& peer) const {
    return peer.id != engine_.id() && !peer.messenger;
  }

  // Returns the lowest rank whose memory this one can map, and whether it needs the network.
  Result<ByteString> probe_node(const std::vector<ByteString>& offers) {
    const EngineLock lock = engine_.lock();
    PLUMB_TRY(meet(offers));
    int leader = exchange_.rank();
    std::size_t on_node = 0;
    bool needs_network = false;
    for (int rank = 0; rank < exchange_.size(); ++rank) {
      Peer& peer = *roster_->peers[rank];
      if (peer.same_node && lacks_messenger(peer)) {
        if (reaches(TransportId::shm, peer)) peer.messenger = TransportId::shm;
        if (reaches(TransportId::cma, peer)) peer.copier = TransportId::cma;
      }
      if (peer.messenger == TransportId::shm) leader = std::min(leader, rank);
      on_node += peer.same_node ? 1 : 0;
      needs_network |= lacks_messenger(peer);
    }
    progress_.note_ranks_on_node(on_node);
    spans_nodes_ = on_node < roster_->peers.size();
    return WireWriter().put(leader).put_flag(needs_network).take();
  }

  // Returns whether any rank needs the network.
  bool read_findings(const std::vector<ByteString>& findings) {
    bool needs_network = false;
    std::vector<int>& domains = roster_->memory_domains;
    for (int rank = 0; rank < exchange_.size(); ++rank) {
      WireReader reader(findings[rank]);
      const int leader = reader.get<int>();
      // Probes may succeed one way only; a rank whose leader follows another stays alone.
      const bool follows = leader >= 0 && leader < rank && domains[leader] == leader;
      domains.push_back(follows ? leader : rank);
      needs_network |= reader.get_flag();
    }
    return needs_network;
  }

  Result<ByteString> offer_network_transports() {
    const EngineLock lock = engine_.lock();
    const Scope scope = spans_nodes_ ? Scope::network : Scope::node;
    bool offered = false;
    if (wants_fabric(*settings(), scope)) {
      for (const TransportId id : kFabrics) {
        offered = offer(id, scope);
        // UCX locks more memory than libfabric, and retries for ever when it cannot.
        if (offered || obstacles_[index_of(id)].code() == Code::no_memory) break;
      }
    }
    offered |= offer(TransportId::tcp, scope);
    progress_.wake_watcher(lock);
    // Reported here, where the cause is known: the peers would only see that nothing is offered.
    for (int rank = 0; rank < exchange_.size() && !offered; ++rank) {
      const Peer& peer = *roster_->peers[rank];
      const bool peer_knows_cause = peer.same_node && address_.find(TransportId::shm) != nullptr &&
                                    peer.address.find(TransportId::shm) == nullptr;
      if (lacks_messenger(peer) && !peer_knows_cause) return unreachable(peer, rank);
    }
    return encode(address_);
  }

  Result<ByteString> probe_network(const std::vector<ByteString>& addresses) {
    const EngineLock lock = engine_.lock();
    for (int rank = 0; rank < exchange_.size(); ++rank) {
      Peer& peer = *roster_->peers[rank];
      if (!lacks_messenger(peer)) continue;
      PLUMB_LET(address, decode_address(addresses[rank]));
      peer.address.entries = std::move(address.entries);
      for (const TransportId id : {TransportId::ofi, TransportId::ucx, TransportId::tcp}) {
        if (peer.messenger || !reaches(id, peer)) continue;
        peer.messenger = id;
        if (!peer.copier && engine_.transport(id).abilities().copy) peer.copier = id;
      }
      if (!peer.messenger) return unreachable(peer, rank);
    }
    return ByteString();
  }

  Status unreachable(const Peer& peer, int rank) const {
    std::string reasons;
    for (std::size_t i = 0; i < kTransportCount; ++i) {
      if (obstacles_[i].ok()) continue;
      reasons += fmt::format(" ({}: {})", kTransportNames[i], obstacles_[i].message());
    }
    return fail(Code::unreachable,
                "no allowed transport carries messages to rank {} on {}{}; add {} to "
                "PLUMB_TRANSPORTS on every rank",
                rank, peer.address.host_name, reasons,
                peer.same_node ? "shm or tcp" : "tcp, ofi or ucx");
  }

  Progress& progress_;
  Engine& engine_;
  Exchange& exchange_;
  EndpointAddress address_;
  std::shared_ptr<Roster> roster_ = std::make_shared<Roster>();
  std::uint64_t context_ = 0;
  bool spans_nodes_ = false;
  std::array<Status, kTransportCount> obstacles_;
  std::string notice_;
};

}  // namespace

bool wants_fabric(const Settings& settings, Scope scope) {
  // Without RDMA hardware a fabric only wraps TCP, so it must be asked for.
  return settings.transports_named || !settings.transports[index_of(TransportId::tcp)] ||
         (scope == Scope::network && has_rdma_hardware());
}

Result<Membership> wire_up(Progress& progress, Exchange& exchange, const Status& refusal) {
  return WireUp(progress, exchange).run(refusal);
}

}  // namespace plumb::core
