#include "window/origin/routes.hpp"

#include "window/origin/copied_route.hpp"

namespace plumb::core {

Routes::~Routes() {
  const EngineLock lock = team_.engine().lock();
  targets_.for_each([](Target& target) { target.route.reset(); });
}

Route& Routes::make(int rank) {
  Target& target = targets_[rank];
  Peer& peer = team_.peer(rank);
  Session& session = sessions_.with(peer);
  KeyDirectory* const keys =
      team_.engine().abilities(peer.copier).needs_registration ? keys_ : nullptr;
  if ((target.copyable || keys != nullptr) && peer.copier) {
    target.route = std::make_unique<CopiedRoute>(team_, rank, session, target, *peer.copier,
                                                 targets_.copy_key(rank), keys);
  } else {
    target.route = std::make_unique<MessagedRoute>(team_, rank, session);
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

Status Routes::await(int rank, const Answer& answer, EngineLock& lock) const {
  return team_.wait_for(rank).until(lock, [&answer] { return answer.arrived; });
}

}  // namespace plumb::core
