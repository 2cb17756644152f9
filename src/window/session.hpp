#pragma once

#include <cstdint>
#include <deque>
#include <memory>

#include "engine/engine.hpp"
#include "window/transfer.hpp"

namespace plumb::core {

// The answer to a request, for a caller that waits for it.
struct Answer {
  bool arrived = false;
  std::uint64_t argument = 0;
  ByteString payload;
};

// The origin's side of all windows' messages to one peer. Operations are numbered from 1 and leave
// in that order. The peer handles and answers them in order too, so an answer needs no tag, and it
// also completes every earlier operation. Under the engine's lock.
class Session final : public PeerState {
 public:
  Session(Engine& engine, Peer& peer) : engine_(engine), peer_(peer) {}

  // Sends a checked operation as one record, and returns its number; 0 if there is no room now.
  std::uint64_t try_submit(const PlainOperation& operation, std::uint64_t context,
                           std::uint64_t offset) {
    if (!queue_.empty() || !has_room()) return 0;
    emit_plain(engine_, peer_, operation, context, offset, 0);
    sent_ = ++submitted_;
    const bool first_fetch = operation.result != nullptr && awaited_.empty();
    if (operation.result != nullptr) {
      await(sent_, operation.bytes).adjacent = static_cast<std::byte*>(operation.result);
    }
    // A target that polls its ring works on these while the program issues more, or flushes.
    const std::size_t backlog = peer_.outbox.backlog();
    const bool early = (first_fetch || backlog >= kEarlyBatchBytes) && peer_.is_polling();
    if (early || backlog >= batch_bytes()) engine_.push(peer_);
    return submitted_;
  }

  // Sends what there is room for, and queues the rest. Returns the operation's number.
  std::uint64_t submit(const Access& access, std::uint64_t context);
  // Sends more of the queue. Returns whether it did.
  bool advance();
  bool has_queue() const { return !queue_.empty(); }
  // The caller waits for this before it submits more.
  bool has_space() const { return queue_.size() < kLongestQueue; }

  // Makes sure that an answer is coming that completes all operations so far.
  void request_completion();
  // Sends a record that has an answer, ahead of the queue.
  std::shared_ptr<const Answer> ask(const MessageHeader& header, ConstBytes payload = {});
  // The same for a checked operation. What it fetches is the answer's payload.
  std::shared_ptr<const Answer> ask(const PlainOperation& operation, std::uint64_t context,
                                    std::uint64_t offset, std::uint8_t flags);

  bool awaits_answer() const { return !awaited_.empty(); }

  // The operation's source may be reused.
  bool is_sent(std::uint64_t number) const { return number <= sent_; }
  // The target has applied it, and its result is here.
  bool is_complete(std::uint64_t number) const { return number <= complete_; }
  bool ever_had(std::uint64_t number) const { return number <= submitted_; }

  // A reply, as in RecordSink.
  void handle(const MessageHeader& header, ConstBytes payload);
  Bytes place(const MessageHeader& header);
  void placed();

 private:
  struct Awaited : Destination {
    std::uint64_t completes = 0;
    std::shared_ptr<Answer> answer;
  };

  static constexpr std::size_t kLongestQueue = 256;
  static constexpr std::size_t kEarlyBatchBytes = 512;
  // Bounds what answers can pile up in the target's outbox.
  static constexpr std::uint64_t kMostAwaitedBytes = kMiB;
  static constexpr std::uint64_t kCostOfAnswer = 256;

  // Records collect up to here before they are pushed without a flush. A write into a ring is
  // cheap and lets the target start early; one into the network costs microseconds.
  std::size_t batch_bytes() const {
    const bool gather = peer_.messenger != TransportId::shm && engine_.peers_with_output() <= 4;
    return gather ? 96 * kKiB : 8 * kKiB;
  }
  bool has_room() const {
    return peer_.outbox.backlog() < batch_bytes() && awaited_bytes_ < kMostAwaitedBytes &&
           peer_.gone.ok();
  }
  Awaited& await(std::uint64_t completes, std::uint64_t bytes = 0) {
    covered_ = completes;
    awaited_bytes_ += bytes + kCostOfAnswer;
    Awaited& awaited = awaited_.emplace_back();
    awaited.completes = completes;
    awaited.bytes = bytes;
    return awaited;
  }
  bool send(Transfer& transfer, std::uint64_t& budget);
  std::shared_ptr<const Answer> push_request();
  void acknowledge_if_wanted();
  void reject_reply();

  Engine& engine_;
  Peer& peer_;
  std::deque<Transfer> queue_;
  std::deque<Awaited> awaited_;
  std::uint64_t awaited_bytes_ = 0;

  // Operation numbers, each at most the one before.
  std::uint64_t submitted_ = 0;
  std::uint64_t sent_ = 0;
  std::uint64_t covered_ = 0;  // An answer that is due, or came, completes this one.
  std::uint64_t complete_ = 0;

  std::uint64_t wanted_ = 0;  // Somebody waits for this one to be complete.
};

}  // namespace plumb::core
