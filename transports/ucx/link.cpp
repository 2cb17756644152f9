#include "transports/ucx/worker.hpp"

namespace plumb::core::ucx {
namespace {

class KeyedMemory final : public RemoteMemory {
 public:
  KeyedMemory(Worker& worker, ucp_ep_h peer, ucp_rkey_h key)
      : worker_(worker), peer_(peer), key_(key) {}
  KeyedMemory(const KeyedMemory&) = delete;
  KeyedMemory& operator=(const KeyedMemory&) = delete;
  ~KeyedMemory() override {
    // Copies to a dead peer never end and still refer to the key, which then goes with the worker.
    if (batch_->pending == 0) ::ucp_rkey_destroy(key_);
  }

  Result<std::size_t> start(Direction direction, std::span<const CopyPiece> pieces) override {
    PLUMB_TRY(batch_->failure);
    std::size_t started = 0;
    for (; started < pieces.size(); ++started) {
      PLUMB_LET(posted, worker_.copy(direction, pieces[started], peer_, key_, batch_));
      if (!posted) break;
      unflushed_ |= direction == Direction::put;
    }
    return started;
  }

  Result<bool> settle() override {
    // A get is done when it completes, but a put has then only left its buffer.
    if (unflushed_) {
      PLUMB_LET(posted, worker_.flush(peer_, batch_));
      unflushed_ = !posted;
    }
    if (unflushed_ || batch_->pending > 0) return false;
    PLUMB_TRY(batch_->failure);
    return true;
  }

 private:
  Worker& worker_;
  ucp_ep_h peer_;
  ucp_rkey_h key_;
  fabric::BatchPtr batch_ = std::make_shared<fabric::Batch>();
  bool unflushed_ = false;
};

class EndpointLink final : public fabric::Link {
 public:
  EndpointLink(Worker& worker, ucp_ep_h peer) : worker_(worker), peer_(peer) {}

  Result<bool> send(std::size_t bytes, const fabric::BatchPtr& batch) override {
    return worker_.send(peer_, bytes, batch);
  }

  Result<std::unique_ptr<RemoteMemory>> open_remote(ConstBytes key) override {
    if (key.empty()) return fail(Code::protocol, "the key of the peer's window is empty");
    ucp_rkey_h unpacked = nullptr;
    PLUMB_TRY(outcome("ucp_ep_rkey_unpack", ::ucp_ep_rkey_unpack(peer_, key.data(), &unpacked)));
    return std::make_unique<KeyedMemory>(worker_, peer_, unpacked);
  }

 private:
  Worker& worker_;
  ucp_ep_h peer_;
};

}  // namespace

std::unique_ptr<fabric::Link> make_link(Worker& worker, ucp_ep_h peer) {
  return std::make_unique<EndpointLink>(worker, peer);
}

}  // namespace plumb::core::ucx
