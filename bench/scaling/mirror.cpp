#include "mirror.hpp"

#include <map>

#include "wire/address.hpp"
#include "wire/message.hpp"
#include "wireup/roll_call.hpp"

namespace plumb::bench {
namespace {

using namespace core;

// That of tcp on a host with four interfaces.
constexpr std::size_t kEntryBytes = 107;

// The process in the same place on the node that far up.
ProcessId moved(ProcessId process, std::int64_t nodes) {
  return ProcessId{static_cast<std::uint64_t>(process) + nodes};
}

// Only greetings and addresses have names in them.
ByteString renamed(const ByteString& real, int distance) {
  if (distance == 0) return real;
  WireReader reader(real);
  if (get_status(reader).ok() && reader.rest().size() == Greeting().encode().size()) {
    Greeting greeting = *Greeting::decode(reader.rest());
    greeting.process = moved(greeting.process, distance);
    greeting.node += distance;
    WireWriter writer;
    put_status(writer, {});
    return writer.put_raw(greeting.encode()).take();
  }
  if (real.size() < kEntryBytes) return real;
  Result<EndpointAddress> address = decode_address(real);
  if (!address.ok()) return real;
  address->process = moved(address->process, distance);
  address->node += std::to_string(distance);
  return encode(*address);
}

class MirrorTransport final : public Transport {
 public:
  MirrorTransport(ProcessId self, int nodes) : self_(self), nodes_(nodes) {}

  Abilities abilities() const override { return {.message = true}; }
  Result<ByteString> address(Scope /*scope*/) override { return ByteString(kEntryBytes); }
  Status probe(const Contact& /*peer*/) override { return {}; }

  Result<std::unique_ptr<Stream>> connect(const Contact& peer) override {
    const auto distance = static_cast<std::int64_t>(static_cast<std::uint64_t>(peer.process) -
                                                    static_cast<std::uint64_t>(self_));
    if (distance <= -nodes_ || distance >= nodes_) {
      return fail(Code::unreachable, "it has another place on its node, and so no mirror image");
    }
    const int middle = nodes_ / 2;
    const ProcessId image = moved(self_, (middle - distance + nodes_) % nodes_ - middle);
    return std::make_unique<Reflection>(arriving_[image]);
  }

  bool poll(Receiver& receiver) override {
    bool worked = false;
    for (auto& [sender, bytes] : arriving_) {
      if (bytes.empty()) continue;
      receiver.receive(sender, std::exchange(bytes, {}));
      worked = true;
    }
    return worked;
  }

 private:
  // Whoever writes to it polls next, so nothing has to wake.
  struct Reflection final : Stream {
    explicit Reflection(ByteString& to) : arriving(to) {}
    Result<std::size_t> write(std::span<const ConstBytes> pieces) override {
      arriving.insert(arriving.end(), pieces.front().begin(), pieces.front().end());
      return pieces.front().size();
    }
    ByteString& arriving;
  };

  ProcessId self_;
  int nodes_;
  std::map<ProcessId, ByteString> arriving_;  // By sender.
};

}  // namespace

Status MirrorExchange::gather(ConstBytes mine, const Wanted& wanted, const Take& take) {
  PLUMB_LET(real, real_.all_gather(mine));
  ++steps_;
  for (int rank = 0; rank < size(); ++rank) {
    if (!wanted(rank)) continue;
    const ByteString bytes = renamed(real[rank % real_.size()], rank / real_.size() - nodes_ / 2);
    bytes_read_ += bytes.size();
    take(rank, bytes);
  }
  return {};
}

std::unique_ptr<Transport> mirror_transport(ProcessId self, int nodes) {
  return std::make_unique<MirrorTransport>(self, nodes);
}

}  // namespace plumb::bench
