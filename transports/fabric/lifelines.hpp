#pragma once

#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "transports/transport.hpp"

namespace plumb::core::fabric {

// Tells a dead peer from a slow one, which fabrics cannot: most stay silent about both. A lifeline
// is an idle TCP connection, which the peer's kernel holds for as long as the process exists. Only
// a peer that keeps this process waiting gets one, so a healthy job spends few descriptors on them.
class Lifelines final : private Receiver {
 public:
  using Losses = std::vector<std::pair<ProcessId, Status>>;

  explicit Lifelines(std::unique_ptr<Transport> tcp) : tcp_(std::move(tcp)) {}

  Transport& transport() { return *tcp_; }

  // `peer` is a contact for transport().
  void watch(const Contact& peer);
  // The peers found gone since the last call.
  Losses poll();

 private:
  void receive(ProcessId /*from*/, ConstBytes /*bytes*/) override {}
  Bytes landing_zone(ProcessId /*from*/) override { return {}; }
  void landed(ProcessId /*from*/, std::size_t /*bytes*/) override {}
  void lost(ProcessId peer, const Status& why) override { losses_.emplace_back(peer, why); }

  std::unique_ptr<Transport> tcp_;
  std::map<ProcessId, std::unique_ptr<Stream>> lines_;
  Losses losses_;
};

}  // namespace plumb::core::fabric
