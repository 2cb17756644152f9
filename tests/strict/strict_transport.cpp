#include "tests/strict/strict_transport.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "base/report.hpp"
#include "transports/cma/cma.hpp"
#include "transports/tcp/tcp.hpp"
#include "wire/codec.hpp"

namespace plumb::core {
namespace {

constexpr std::size_t kQueueDepth = 24;
constexpr int kRubbish = 0xdb;

void insist(bool holds, std::string_view complaint, std::uint64_t value) {
  if (holds) return;
  report_line(fmt::format("strict transport: {}: {:#x}", complaint, value));
  std::abort();
}

class Bounds final : public Registration {
 public:
  explicit Bounds(Bytes memory) : memory_(memory) {}
  ByteString key() const override {
    return WireWriter()
        .put<std::uint64_t>(address_of(memory_.data()))
        .put<std::uint64_t>(memory_.size())
        .take();
  }

 private:
  Bytes memory_;
};

class StrictMemory;

struct QueuedCopy {
  StrictMemory* memory;
  Direction direction;
  CopyPiece piece;
};

class StrictMemory final : public RemoteMemory {
 public:
  StrictMemory(std::vector<QueuedCopy>& queue, Alignment alignment,
               std::unique_ptr<RemoteMemory> cma, WireReader key)
      : queue_(queue),
        alignment_(alignment),
        cma_(std::move(cma)),
        base_(key.get<std::uint64_t>()),
        size_(key.get<std::uint64_t>()) {}
  ~StrictMemory() override {
    insist(pending_ == 0, "remote memory was closed with copies under way", pending_);
  }

  Result<std::size_t> start(Direction direction, std::span<const CopyPiece> pieces) override {
    for (const CopyPiece& piece : pieces) check(piece);
    pieces = pieces.first(std::min(pieces.size(), kQueueDepth - queue_.size()));
    for (const CopyPiece& piece : pieces) {
      if (direction == Direction::get) std::memset(piece.local, kRubbish, piece.bytes);
      queue_.push_back({this, direction, piece});
    }
    pending_ += pieces.size();
    return pieces.size();
  }

  Result<bool> settle() override {
    PLUMB_TRY(failure_);
    return pending_ == 0;
  }

  void perform(const QueuedCopy& copy) {
    const Result<std::size_t> done = cma_->start(copy.direction, {&copy.piece, 1});
    if (!done.ok()) failure_ = done.status();
    --pending_;
  }

 private:
  void check(const CopyPiece& piece) const {
    insist(alignment_.holds_for(piece.local), "misaligned buffer", address_of(piece.local));
    insist(alignment_.divides(piece.remote), "misaligned address", piece.remote);
    insist(alignment_.divides(piece.bytes), "misaligned length", piece.bytes);
    insist(piece.bytes > 0, "empty copy", piece.remote);
    insist(piece.bytes <= size_ && piece.remote - base_ <= size_ - piece.bytes,
           "copy outside the registration", piece.remote);
  }

  std::vector<QueuedCopy>& queue_;
  Alignment alignment_;
  std::unique_ptr<RemoteMemory> cma_;
  std::uint64_t base_;
  std::uint64_t size_;
  std::size_t pending_ = 0;
  Status failure_;
};

class StrictTransport final : public Transport {
 public:
  StrictTransport(Alignment alignment, std::unique_ptr<Transport> tcp,
                  std::unique_ptr<Transport> cma)
      : alignment_(alignment), tcp_(std::move(tcp)), cma_(std::move(cma)) {}

  Abilities abilities() const override {
    return {
        .message = true, .copy = true, .needs_registration = true, .copy_alignment = alignment_};
  }

  Result<ByteString> address(Scope scope) override {
    PLUMB_LET(tcp, tcp_->address(scope));
    PLUMB_LET(cma, cma_->address(scope));
    return WireWriter().put_bytes(tcp).put_bytes(cma).take();
  }

  Status probe(const Contact& peer) override {
    PLUMB_TRY(tcp_->probe(split(peer).first));
    return cma_->probe(split(peer).second);
  }

  Result<std::unique_ptr<Stream>> connect(const Contact& peer) override {
    return tcp_->connect(split(peer).first);
  }

  Result<std::unique_ptr<Registration>> register_memory(Bytes memory) override {
    insist(!memory.empty(), "empty registration", address_of(memory.data()));
    return std::make_unique<Bounds>(memory);
  }

  Result<std::unique_ptr<RemoteMemory>> open_remote(const Contact& peer, ConstBytes key) override {
    PLUMB_LET(cma, cma_->open_remote(split(peer).second, {}));
    return std::make_unique<StrictMemory>(queue_, alignment_, std::move(cma), WireReader(key));
  }

  // One copy a call, the newest first, so that messages overtake copies and copies each other.
  bool poll(Receiver& receiver) override {
    const bool received = tcp_->poll(receiver);
    if (queue_.empty()) return received;
    queue_.back().memory->perform(queue_.back());
    queue_.pop_back();
    return true;
  }

  // No descriptor announces a copy that another thread queues meanwhile.
  Sleep prepare_to_sleep() override {
    return {.fd = tcp_->prepare_to_sleep().fd,
            .limit = std::chrono::milliseconds(queue_.empty() ? 2 : 0)};
  }
  void woke() override { tcp_->woke(); }
  bool finish() override { return tcp_->finish(); }

 private:
  // The peer as tcp and as cma see it.
  static std::pair<Contact, Contact> split(const Contact& peer) {
    WireReader entry(peer.entry);
    return {Contact{peer.process, peer.same_node, entry.get_bytes()},
            Contact{peer.process, peer.same_node, entry.get_bytes()}};
  }

  Alignment alignment_;
  std::unique_ptr<Transport> tcp_;
  std::unique_ptr<Transport> cma_;
  std::vector<QueuedCopy> queue_;
};

}  // namespace

Result<std::unique_ptr<Transport>> open_strict(Alignment alignment,
                                               const TransportContext& context) {
  PLUMB_LET(tcp, open_tcp(context));
  PLUMB_LET(cma, open_cma(context));
  return std::make_unique<StrictTransport>(alignment, std::move(tcp), std::move(cma));
}

}  // namespace plumb::core
