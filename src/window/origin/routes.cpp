#include "window/origin/routes.hpp"

#include "window/origin/copied_route.hpp"

namespace plumb::core {

Routes::~Routes() {
  const EngineLock lock = team_.engine().lock();
  targets_.for_each([](int /*rank*/, Target& target) { target.route.reset(); });
}

Status Routes::connect(int rank, EngineLock& lock) {
  Peer& peer = team_.peer(rank);
  if (peer.stream_is_open) return {};
  Result<bool> open = false;
  PLUMB_TRY(team_.wait_for(rank).until(lock, [&] {
    open = team_.engine().open_stream(peer);
    return !open.ok() || *open;
  }));
  if (open.ok()) return {};
  if (!peer.gone.ok()) return team_.failures().require(rank, lock);
  return open.status().within(fmt::format("connecting to rank {}", rank));
}

Status Routes::meet(int rank, EngineLock& lock) {
  Target& target = targets_[rank];
  PLUMB_TRY(connect(rank, lock));
  // A copy needs the whole address, but in a dynamic window that is the displacement.
  const std::optional<TransportId> copier = team_.peer(rank).copier;
  std::optional<TargetExtent> extent = targets_.common().whole();
  ByteString key;
  if (target.control == nullptr && (!extent || (copier && keys_ == nullptr))) {
    const auto answer = ask(rank, {.kind = MessageKind::describe,
                                   .offset = index_of(copier.value_or(TransportId::self))});
    PLUMB_TRY(await(rank, *answer, lock));
    WireReader reader(answer->payload);
    extent = {reader.get<std::uint64_t>(), reader.get<std::uint64_t>(),
              reader.get<std::uint64_t>()};
    if (!reader.ok()) return fail(Code::sync, "rank {} has freed the window", rank);
    key.assign(reader.rest().begin(), reader.rest().end());
  }
  if (target.is_met()) return {};  // By another thread, meanwhile.
  if (target.control == nullptr && extent) target.extent = *extent;
  if (target.route == nullptr) make(rank, key);
  target.met.store(true, std::memory_order_release);
  return {};
}

// Memory that a fabric has refused to register has no key, and is reached by messages.
Route& Routes::make(int rank, ConstBytes key) {
  Target& target = targets_[rank];
  Peer& peer = team_.peer(rank);
  const Abilities& copier = team_.engine().abilities(peer.copier);
  // Behind a fabric's copies a signal goes by message, and a mapped one would overtake it.
  const MappedSignals signals(block_,
                              !copier.copy || copier.copies_at_once ? target.control : nullptr);
  const bool needs_key = copier.needs_registration;
  if (peer.copier && (!needs_key || !key.empty() || keys_ != nullptr)) {
    target.route = std::make_unique<CopiedRoute>(team_, rank, sessions_, target, signals,
                                                 *peer.copier, key, needs_key ? keys_ : nullptr);
  } else {
    target.route = std::make_unique<MessagedRoute>(team_, rank, sessions_.with(peer), signals);
  }
  return *target.route;
}

void Routes::tell(int rank, MessageHeader header, const EngineLock& lock) {
  header.context = team_.context();
  Peer& peer = team_.peer(rank);
  team_.engine().append(peer, header);
  team_.engine().push(peer);
  if (peer.stalled) team_.progress().wake_watcher(lock);
}

std::shared_ptr<const Answer> Routes::ask(int rank, MessageHeader header, ConstBytes payload) {
  header.context = team_.context();
  return sessions_.with(team_.peer(rank)).ask(header, payload);
}

std::shared_ptr<const Answer> Routes::expect_grant(int rank, bool exclusive) {
  return sessions_.with(team_.peer(rank)).expect_grant(team_.context(), exclusive);
}

Status Routes::await(int rank, const Answer& answer, EngineLock& lock) const {
  return team_.wait_for(rank).until(lock, [&answer] { return answer.arrived; });
}

}  // namespace plumb::core
