#include "transports/fabric/lifelines.hpp"

namespace plumb::core::fabric {

void Lifelines::watch(const Contact& peer) {
  if (lines_.contains(peer.process)) return;
  Result<std::unique_ptr<Stream>> line = tcp_->connect(peer);
  // A lack of descriptors says nothing about the peer; the next call tries again.
  if (line.ok()) {
    lines_.emplace(peer.process, std::move(*line));
  } else if (line.status().code() != Code::limit) {
    lost(peer.process, line.status());
  }
}

Lifelines::Losses Lifelines::poll() {
  while (tcp_->poll(*this)) {
  }
  return std::exchange(losses_, {});
}

}  // namespace plumb::core::fabric
