#pragma once

#include "team/peer.hpp"
#include "window/copier.hpp"
#include "window/copy_offer.hpp"

namespace plumb::core {

// The target's side of a CopyOffer: a copier whose remote memory is the origin's buffer.
class CopyHelper final : private Copier::Carrier {
 public:
  // `memory` is the offered part of the window.
  Status copy(Transport& cma, const Peer& origin, const CopyOffer& offer, Bytes memory) {
    PLUMB_LET(route, cma.route_to(origin.contact(TransportId::cma), {}));
    route_ = std::move(route);
    Status status = Copier(*this, 0, Alignment(), true)
                        .run(offer.direction == Direction::put ? Direction::get : Direction::put,
                             {memory.data(), offer.address, memory.size()});
    route_.reset();
    return status;
  }

 private:
  Status start(Direction direction, std::span<const CopyPiece> pieces) override {
    return route_->start(direction, pieces).status();
  }
  Status settle() override { return {}; }
  Status send(const Access& /*fragment*/) override {
    return fail(Code::protocol, "a copy that needs no alignment has a fragment");
  }
  // Not the thread's, which may be in use: a thread serves peers while it waits for its own copy.
  BounceBuffer& bounce_buffer() override { return bounce_buffer_; }

  std::unique_ptr<CopyRoute> route_;
  BounceBuffer bounce_buffer_;
};

}  // namespace plumb::core
