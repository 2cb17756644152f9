#include "transports/self/self.hpp"

namespace plumb::core {
namespace {

class SelfTransport final : public Transport {
 public:
  explicit SelfTransport(ProcessId self) : self_(self) {}

  Abilities abilities() const override { return {.map = true}; }
  Result<ByteString> address(Scope /*scope*/) override { return ByteString(); }

  Status probe(const Contact& peer) override {
    if (peer.process == self_) return {};
    return fail(Code::unreachable, "the peer is another process");
  }

 private:
  ProcessId self_;
};

}  // namespace

Result<std::unique_ptr<Transport>> open_self(const TransportContext& context) {
  return std::make_unique<SelfTransport>(context.self);
}

}  // namespace plumb::core
