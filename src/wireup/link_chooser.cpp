#include "wireup/link_chooser.hpp"

#include "base/settings.hpp"
#include "wireup/identity.hpp"

namespace plumb::core {

bool wants_fabric(const Settings& settings, Scope scope) {
  // Without RDMA hardware a fabric only wraps TCP, so it must be asked for.
  return settings.transports_named || !settings.transports[index_of(TransportId::tcp)] ||
         (scope == Scope::network && has_rdma_hardware());
}

LinkChooser::LinkChooser(Progress& progress)
    : progress_(progress), engine_(progress.engine()), address_(own_address(engine_.id())) {}

// Keeps why a transport cannot be used, for the message if nothing else serves either.
void LinkChooser::note_obstacle(TransportId id, const Status& why) {
  obstacles_[index_of(id)] = why;
  const bool missed =
      id == TransportId::shm || settings()->transports_named || why.code() == Code::no_memory;
  if (missed && notice_.empty()) {
    notice_ = fmt::format("{} is not usable, so a slower transport serves: {}", name_of(id),
                          why.message());
  }
}

bool LinkChooser::offer(TransportId id, Scope scope) {
  if (!settings()->transports[index_of(id)]) return false;
  const Result<Transport*> transport = engine_.open(id);
  Result<ByteString> entry = transport.ok() ? (*transport)->address(scope) : transport.status();
  if (!entry.ok()) {
    note_obstacle(id, entry.status());
    return false;
  }
  address_.entries.push_back({id, std::move(*entry)});
  return true;
}

void LinkChooser::offer_node_transports() {
  const EngineLock lock = engine_.lock();
  for (const TransportId id : {TransportId::shm, TransportId::cma}) offer(id, Scope::node);
  progress_.wake_watcher(lock);
}

void LinkChooser::offer_network_transports(Scope scope) {
  const EngineLock lock = engine_.lock();
  if (wants_fabric(*settings(), scope)) {
    for (const TransportId id : {TransportId::ofi, TransportId::ucx}) {
      offers_network_ = offer(id, scope);
      // UCX locks more memory than libfabric, and retries for ever when it cannot.
      if (offers_network_ || obstacles_[index_of(id)].code() == Code::no_memory) break;
    }
  }
  offers_network_ |= offer(TransportId::tcp, scope);
  progress_.wake_watcher(lock);
}

bool LinkChooser::reaches(TransportId id, const EndpointAddress& peer) {
  if (address_.find(id) == nullptr) return false;
  const EndpointAddress::Entry* entry = peer.find(id);
  const Status status =
      entry == nullptr
          ? fail(Code::unreachable, "the peer does not offer it")
          : engine_.transport(id).probe({peer.process, peer.node == address_.node, entry->bytes});
  if (!status.ok()) note_obstacle(id, status);
  return status.ok();
}

void LinkChooser::choose_on_node(const EndpointAddress& peer, Links& links) {
  const EngineLock lock = engine_.lock();
  if (reaches(TransportId::shm, peer)) links.set_messenger(TransportId::shm);
  if (reaches(TransportId::cma, peer)) links.set_copier(TransportId::cma);
}

void LinkChooser::choose_on_network(const EndpointAddress& peer, Links& links) {
  const EngineLock lock = engine_.lock();
  for (const TransportId id : {TransportId::ofi, TransportId::ucx, TransportId::tcp}) {
    if (!reaches(id, peer)) continue;
    links.set_messenger(id);
    if (!links.copier() && engine_.abilities(id).copy) links.set_copier(id);
    return;
  }
}

bool LinkChooser::is_at_fault(const EndpointAddress& peer) const {
  const bool peer_lacks_shm = peer.node == address_.node &&
                              address_.find(TransportId::shm) != nullptr &&
                              peer.find(TransportId::shm) == nullptr;
  return !offers_network_ && !peer_lacks_shm;
}

Status LinkChooser::unreachable(const EndpointAddress& peer, int rank) const {
  std::string reasons;
  for (std::size_t i = 0; i < kTransportCount; ++i) {
    if (obstacles_[i].ok()) continue;
    reasons += fmt::format(" ({}: {})", kTransportNames[i], obstacles_[i].message());
  }
  return fail(Code::unreachable,
              "no allowed transport carries messages to rank {} on {}{}; add {} to "
              "PLUMB_TRANSPORTS on every rank",
              rank, peer.host_name, reasons,
              peer.node == address_.node ? "shm or tcp" : "tcp, ofi or ucx");
}

}  // namespace plumb::core
