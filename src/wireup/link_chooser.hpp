#pragma once

#include <array>
#include <string>

#include "engine/progress.hpp"

namespace plumb::core {

// Whether wire-up tries the fabrics before tcp.
bool wants_fabric(const Settings& settings, Scope scope);

// This process's own part in one wire-up: starts the transports, and chooses among them for each
// peer. Opens no connection. It takes the engine's lock where it needs it.
class LinkChooser {
 public:
  explicit LinkChooser(Progress& progress);

  // With the transports that were offered so far.
  const EndpointAddress& address() const { return address_; }
  // For the user, if a transport is missed.
  const std::string& notice() const { return notice_; }

  void offer_node_transports();
  void offer_network_transports(Scope scope);

  // Each leaves the messenger unset if none of its transports serves.
  void choose_on_node(const EndpointAddress& peer, Links& links);
  void choose_on_network(const EndpointAddress& peer, Links& links);

  // For a peer that was left without a messenger.
  Status unreachable(const EndpointAddress& peer, int rank) const;
  // Whether the cause lies here, where the peer could only see that nothing is offered.
  bool is_at_fault(const EndpointAddress& peer) const;

 private:
  bool offer(TransportId id, Scope scope);
  bool reaches(TransportId id, const EndpointAddress& peer);
  void note_obstacle(TransportId id, const Status& why);

  Progress& progress_;
  Engine& engine_;
  EndpointAddress address_;
  bool offers_network_ = false;
  std::array<Status, kTransportCount> obstacles_;
  std::string notice_;
};

}  // namespace plumb::core
