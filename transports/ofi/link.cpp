#include "transports/fabric/planned_memory.hpp"
#include "transports/ofi/endpoint.hpp"

namespace plumb::core::ofi {
namespace {

class RmaMemory final : public fabric::PlannedMemory {
 public:
  RmaMemory(Endpoint& endpoint, fi_addr_t peer)
      : PlannedMemory(endpoint.pins(), endpoint.limits()), endpoint_(endpoint), peer_(peer) {}

  Status import(ConstBytes key) { return endpoint_.registrar().import(key, region_); }

 private:
  Result<bool> post(const fabric::Copy& copy) override {
    return endpoint_.copy(copy, peer_, region_, batch());
  }

  Endpoint& endpoint_;
  fi_addr_t peer_;
  RemoteRegion region_;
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
