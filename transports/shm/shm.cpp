#include "transports/shm/shm.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <unordered_map>

#include "transports/shm/doorbell.hpp"
#include "transports/shm/inbox.hpp"

namespace plumb::core {
namespace shm {
namespace {

constexpr std::size_t kChunkBytes = 32 * kKiB;  // Of a write that has to be cut.
constexpr std::size_t kWritesPerPoll = 64;
// How long to sleep on what rings no bell: room in a peer's inbox, or a write that is under way.
constexpr std::chrono::microseconds kNap{100};

// Hands out the bytes of a list of pieces in order.
class Gather {
 public:
  explicit Gather(std::span<const ConstBytes> pieces) : pieces_(pieces) {}

  // The pieces have enough left.
  void fill(Bytes room) {
    while (!room.empty()) {
      while (current_.empty()) current_ = pieces_[next_++];
      const std::size_t bytes = std::min(room.size(), current_.size());
      std::memcpy(room.data(), current_.data(), bytes);
      room = room.subspan(bytes);
      current_ = current_.subspan(bytes);
    }
  }

 private:
  std::span<const ConstBytes> pieces_;
  std::size_t next_ = 0;
  ConstBytes current_;
};

class ShmTransport final : public Transport {
 public:
  ShmTransport(const TransportContext& context, SharedFile file, MappedInbox inbox,
               Doorbell doorbell)
      : self_(context.self),
        file_(std::move(file)),
        inbox_(std::move(inbox)),
        doorbell_(std::move(doorbell)),
        consumer_(inbox_->ring),
        handover_(context.settings.timeout) {}

  Abilities abilities() const override {
    return {.map = true, .message = true, .cheap_writes = true, .sees_liveness = true};
  }
  Result<ByteString> address(Scope /*scope*/) override {
    return encode(InboxKeys{file_.key(), doorbell_.key(), handover_.offer()});
  }
  Status probe(const Contact& peer) override { return meet(peer).status(); }
  Liveness liveness(const Contact& peer) override;
  void post_failure(ProcessId failed) override { inbox_->first_failure.store(failed); }
  std::optional<ProcessId> failure_posted_by(const Contact& peer) override;
  Result<std::unique_ptr<Stream>> connect(const Contact& peer) override;

  bool poll(Receiver& receiver) override { return consumer_.ready() && deliver(receiver); }
  bool has_arrivals() const override { return consumer_.seems_ready(); }
  Sleep prepare_to_sleep() override;
  void woke() override;

  void set_polling(bool polling) override {
    // Relaxed: a hint. A store of the same value would still take the line from every peer.
    if (inbox_->polling.load(std::memory_order_relaxed) == polling) return;
    inbox_->polling.store(polling, std::memory_order_relaxed);
  }

  bool finish() override {
    // A forked child shares the inbox but does not speak for it.
    // Release: a peer that acquires this in liveness() finds all that was written to it.
    if (::getpid() == file_.key().pid) inbox_->finished.store(true, std::memory_order_release);
    return true;
  }

 private:
  class ShmStream;

  // The mapping is made at the first probe and kept: it costs no memory until it is used, and once
  // the peer has ended it is the only way to learn how.
  struct Neighbour {
    FileKey inbox_key;
    FileKey doorbell_key;
    MappedInbox inbox;
  };
  Result<const Neighbour*> meet(const Contact& peer);

  bool deliver(Receiver& receiver);

  ProcessId self_;
  SharedFile file_;
  MappedInbox inbox_;
  Doorbell doorbell_;
  Consumer consumer_;
  Handover handover_;
  std::unordered_map<ProcessId, Neighbour> neighbours_;
  std::size_t sleepers_ = 0;
  std::size_t stalled_streams_ = 0;
  bool corrupt_ = false;
};

class ShmTransport::ShmStream final : public Stream {
 public:
  ShmStream(ShmTransport& owner, const MappedInbox& inbox, Doorbell doorbell)
      : owner_(owner),
        polling_(inbox->polling),
        producer_(inbox->ring, owner.self_),
        doorbell_(std::move(doorbell)) {}
  ~ShmStream() override { set_stalled(false); }

  Result<std::size_t> write(std::span<const ConstBytes> pieces) override {
    std::size_t total = 0;
    for (const ConstBytes piece : pieces) total += piece.size();
    Gather source(pieces);
    std::size_t left = total;
    while (left > 0) {
      const auto claim = producer_.claim(left <= kMaxWriteBytes ? left : kChunkBytes);
      if (!claim) break;
      source.fill(claim->room);
      producer_.publish(*claim);
      if (claim->must_wake) doorbell_.ring();
      left -= claim->room.size();
    }
    set_stalled(left > 0);
    return total - left;
  }

  // Relaxed: a hint.
  bool peer_is_polling() const override { return polling_.load(std::memory_order_relaxed); }

 private:
  void set_stalled(bool stalled) {
    if (std::exchange(stalled_, stalled) == stalled) return;
    if (!stalled) {
      --owner_.stalled_streams_;
    } else if (++owner_.stalled_streams_ == 1 && owner_.sleepers_ > 0) {
      owner_.doorbell_.ring();  // They fell asleep without a limit.
    }
  }

  ShmTransport& owner_;
  const std::atomic<bool>& polling_;
  Producer producer_;
  Doorbell doorbell_;
  bool stalled_ = false;
};

Result<const ShmTransport::Neighbour*> ShmTransport::meet(const Contact& peer) {
  if (!peer.same_node) return fail(Code::unreachable, "the peer is on another node");
  if (const auto known = neighbours_.find(peer.process); known != neighbours_.end()) {
    return &known->second;
  }
  PLUMB_LET(keys, decode_inbox_keys(peer.entry));
  PLUMB_TRY(handover_.meet(keys.handover, keys.inbox));
  PLUMB_LET(file, SharedFile::open(keys.inbox));
  PLUMB_LET(inbox, MappedInbox::of(file));
  return &neighbours_.emplace(peer.process, Neighbour{keys.inbox, keys.doorbell, std::move(inbox)})
              .first->second;
}

Transport::Liveness ShmTransport::liveness(const Contact& peer) {
  const auto known = neighbours_.find(peer.process);
  if (known == neighbours_.end()) return Liveness::running;
  // In this order, so that a peer that finishes and exits between the two has not died.
  const bool gone = is_gone(known->second.inbox_key);
  // Acquire: pairs with finish().
  if (known->second.inbox->finished.load(std::memory_order_acquire)) return Liveness::finished;
  return gone ? Liveness::died : Liveness::running;
}

std::optional<ProcessId> ShmTransport::failure_posted_by(const Contact& peer) {
  const auto known = neighbours_.find(peer.process);
  if (known == neighbours_.end()) return std::nullopt;
  const ProcessId failed = known->second.inbox->first_failure.load();
  return failed != ProcessId{} ? std::optional(failed) : std::nullopt;
}

Result<std::unique_ptr<Stream>> ShmTransport::connect(const Contact& peer) {
  PLUMB_LET(neighbour, meet(peer));
  auto doorbell = Doorbell::open(neighbour->doorbell_key);
  if (!doorbell.ok()) {
    if (liveness(peer) == Liveness::running) return doorbell.status();
    return fail(Code::peer_failed, "its process has ended");
  }
  return std::make_unique<ShmStream>(*this, neighbour->inbox, std::move(*doorbell));
}

bool ShmTransport::deliver(Receiver& receiver) {
  if (corrupt_) return false;
  std::size_t budget = kWritesPerPoll;
  do {
    const Consumer::Write write = consumer_.front();
    if (write.bytes.empty()) {
      // Without this length the later writes cannot be found, whoever made them.
      corrupt_ = true;
      const Status why = fail(Code::protocol,
                              "this process's shared inbox was overwritten; look for a stray "
                              "write in the program");
      for (const auto& neighbour : neighbours_) {
        if (neighbour.first != self_) receiver.lost(neighbour.first, why);
      }
      break;
    }
    receiver.receive(write.sender, write.bytes);
    consumer_.pop(write);
  } while (--budget > 0 && consumer_.ready());
  return true;
}

Sleep ShmTransport::prepare_to_sleep() {
  ++sleepers_;
  if (corrupt_) return {};
  Sleep sleep{.fd = doorbell_.fd()};
  if (!consumer_.fall_asleep()) {
    sleep.limit = consumer_.ready() ? std::chrono::microseconds(0) : kNap;
  } else if (stalled_streams_ > 0) {
    sleep.limit = kNap;
  }
  return sleep;
}

void ShmTransport::woke() {
  doorbell_.silence();
  if (--sleepers_ == 0) {
    consumer_.wake_up();
  } else if (!consumer_.fall_asleep() || stalled_streams_ > 0) {
    // Another thread sleeps on, and may have missed the ring that was just silenced.
    doorbell_.ring();
  }
}

}  // namespace
}  // namespace shm

Result<std::unique_ptr<Transport>> open_shm(const TransportContext& context) {
  PLUMB_LET(file, SharedFile::create("inbox", sizeof(shm::Inbox)));
  PLUMB_LET(inbox, shm::MappedInbox::of(file));
  PLUMB_LET(doorbell, shm::Doorbell::create());
  return std::make_unique<shm::ShmTransport>(context, std::move(file), std::move(inbox),
                                             std::move(doorbell));
}

}  // namespace plumb::core
