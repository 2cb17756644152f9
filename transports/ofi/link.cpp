#include <algorithm>

#include "transports/ofi/endpoint.hpp"

namespace plumb::core::ofi {
namespace {

class RmaRoute final : public CopyRoute {
 public:
  RmaRoute(Endpoint& endpoint, fi_addr_t peer) : endpoint_(endpoint), peer_(peer) {}
  ~RmaRoute() override { tally_->abandoned = true; }

  Status import(ConstBytes key) { return endpoint_.registrar().import(key, region_); }

  Result<std::size_t> start(Direction direction, std::span<const CopyPiece> pieces) override {
    PLUMB_TRY(tally_->failure);
    std::size_t started = 0;
    for (; started < pieces.size(); ++started) {
      // A piece is taken once it is begun, so the one before must be wholly posted first.
      PLUMB_TRY(post_rest());
      if (rest_.bytes > 0) break;
      rest_ = pieces[started];
      rest_direction_ = direction;
      const Status posted = post_rest();
      if (!posted.ok() || rest_.bytes == pieces[started].bytes) {
        rest_ = {};
        PLUMB_TRY(posted);
        break;
      }
    }
    return started;
  }

  Result<bool> settle() override {
    PLUMB_TRY(post_rest());
    if (tally_->pending > 0 || rest_.bytes > 0) return false;
    PLUMB_TRY(tally_->failure);
    return true;
  }

 private:
  // Posts as much of rest_ as the provider takes, in parts of the size that it allows.
  Status post_rest() {
    while (rest_.bytes > 0) {
      const std::size_t bytes = std::min<std::uint64_t>(rest_.bytes, endpoint_.largest_copy());
      const fi_rma_iov remote{region_.target_of(rest_.remote), bytes, region_.key()};
      PLUMB_LET(posted, endpoint_.copy(rest_direction_, rest_.local, peer_, remote, tally_));
      if (!posted) break;
      rest_ = {rest_.local + bytes, rest_.remote + bytes, rest_.bytes - bytes};
    }
    return {};
  }

  Endpoint& endpoint_;
  fi_addr_t peer_;
  RemoteRegion region_;
  Endpoint::Tally tally_ = std::make_shared<fabric::Tally>();
  CopyPiece rest_;  // What is not yet posted of the latest piece.
  Direction rest_direction_ = Direction::put;
};

class AddressLink final : public fabric::Link {
 public:
  AddressLink(Endpoint& endpoint, fi_addr_t peer) : endpoint_(endpoint), peer_(peer) {}

  Result<bool> send(std::size_t bytes, const Endpoint::Tally& tally) override {
    return endpoint_.send(peer_, bytes, tally);
  }

  Result<std::unique_ptr<CopyRoute>> route(ConstBytes key) override {
    auto route = std::make_unique<RmaRoute>(endpoint_, peer_);
    PLUMB_TRY(route->import(key));
    return route;
  }

 private:
  Endpoint& endpoint_;
  fi_addr_t peer_;
};

}  // namespace

std::unique_ptr<fabric::Link> make_link(Endpoint& endpoint, fi_addr_t peer) {
  return std::make_unique<AddressLink>(endpoint, peer);
}

}  // namespace plumb::core::ofi
