#include <algorithm>

#include "transports/ofi/endpoint.hpp"

namespace plumb::core::ofi {
namespace {

class RmaMemory final : public RemoteMemory {
 public:
  RmaMemory(Endpoint& endpoint, fi_addr_t peer) : endpoint_(endpoint), peer_(peer) {}
  ~RmaMemory() override { batch_->abandoned = true; }

  Status import(ConstBytes key) { return endpoint_.registrar().import(key, region_); }

  Result<std::size_t> start(Direction direction, std::span<const CopyPiece> pieces) override {
    PLUMB_TRY(batch_->failure);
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
    if (batch_->pending > 0 || rest_.bytes > 0) return false;
    PLUMB_TRY(batch_->failure);
    return true;
  }

 private:
  // Posts as much of rest_ as the provider takes, in parts of the size that it allows.
  Status post_rest() {
    while (rest_.bytes > 0) {
      const std::size_t bytes = std::min<std::uint64_t>(rest_.bytes, endpoint_.largest_copy());
      const fi_rma_iov remote{region_.target_of(rest_.remote), bytes, region_.key()};
      PLUMB_LET(posted, endpoint_.copy(rest_direction_, rest_.local, peer_, remote, batch_));
      if (!posted) break;
      rest_ = {rest_.local + bytes, rest_.remote + bytes, rest_.bytes - bytes};
    }
    return {};
  }

  Endpoint& endpoint_;
  fi_addr_t peer_;
  RemoteRegion region_;
  fabric::BatchPtr batch_ = std::make_shared<fabric::Batch>();
  CopyPiece rest_;  // What is not yet posted of the latest piece.
  Direction rest_direction_ = Direction::put;
};

class AddressLink final : public fabric::Link {
 public:
  AddressLink(Endpoint& endpoint, fi_addr_t peer) : endpoint_(endpoint), peer_(peer) {}

  Result<bool> send(std::size_t bytes, const fabric::BatchPtr& batch) override {
    return endpoint_.send(peer_, bytes, batch);
  }

  Result<std::unique_ptr<RemoteMemory>> open_remote(ConstBytes key) override {
    auto memory = std::make_unique<RmaMemory>(endpoint_, peer_);
    PLUMB_TRY(memory->import(key));
    return memory;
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
