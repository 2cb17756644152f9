#include "transports/fabric/planned_memory.hpp"
#include "transports/ucx/worker.hpp"

namespace plumb::core::ucx {
namespace {

class KeyedMemory final : public fabric::PlannedMemory {
 public:
  KeyedMemory(Worker& worker, ucp_ep_h peer, ucp_rkey_h key)
      : PlannedMemory(worker.pins(), worker.limits()), worker_(worker), peer_(peer), key_(key) {}
  KeyedMemory(const KeyedMemory&) = delete;
  KeyedMemory& operator=(const KeyedMemory&) = delete;
  ~KeyedMemory() override {
    // Copies to a dead peer never end and still refer to the key, which then goes with the worker.
    if (batch()->pending == 0) ::ucp_rkey_destroy(key_);
  }

 private:
  Result<bool> post(const fabric::Copy& copy) override {
    PLUMB_LET(posted, worker_.copy(copy, peer_, key_, batch()));
    // A get is done when it completes, but a put has then only left its buffer.
    unflushed_ |= posted && copy.direction == Direction::put;
    return posted;
  }

  Result<bool> flush() override {
    if (!unflushed_) return true;
    PLUMB_LET(posted, worker_.flush(peer_, batch()));
    unflushed_ = !posted;
    return posted;
  }

  Worker& worker_;
  ucp_ep_h peer_;
  ucp_rkey_h key_;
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
