#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <memory>
#include <unordered_map>
#include <vector>

#include "engine/engine.hpp"
#include "window/origin/short_record.hpp"
#include "window/origin/transfer.hpp"

namespace plumb::core {

// The answer to a request, for a caller that waits for it.
struct Answer {
  bool arrived = false;
  std::uint64_t argument = 0;
  ByteString payload;
};

class HeldSignals;

// The origin's side of all windows' messages to one peer. Operations are numbered from 1 and leave
// in that order. The peer handles and answers them in order too, so an answer needs no tag, and it
// also completes every earlier operation. Under the engine's lock.
class Session final : public PeerState {
 public:
  // The session enters itself in `queued` when its queue stops being empty.
  Session(Engine& engine, Peer& peer, std::vector<Session*>& queued)
      : engine_(engine),
        peer_(peer),
        queued_(queued),
        has_cheap_writes_(engine.abilities(peer.messenger).cheap_writes) {}

  // From now on the peer's first refusal about that window goes to `refusal`, whenever that is ok.
  void open_window(std::uint64_t context, Status& refusal) { refusals_[context] = &refusal; }
  void close_window(std::uint64_t context);
  // No operation of that window touches the program's buffers from now on. They count as done.
  void cancel(std::uint64_t context);

  // Sends what there is room for, and queues the rest. Returns the operation's number.
  std::uint64_t submit(const Access& access, std::uint64_t context);
  bool can_send_now() const { return queue_.empty() && has_room(); }
  // Only if it can.
  std::uint64_t submit(const ShortRecord& record);
  // Sends more of the queue. Returns whether it did.
  bool advance();
  bool has_queue() const { return !queue_.empty(); }
  // The caller waits for this before it submits more.
  bool has_space() const {
    return queue_.empty() || queue_.size() < std::min(kLongestQueue, kMostQueued / queued_.size());
  }

  // Makes sure that an answer is coming that completes that operation. The caller pushes.
  void request_answer(std::uint64_t number);
  // Sends a record that has an answer, ahead of the queue.
  std::shared_ptr<const Answer> ask(const MessageHeader& header, ConstBytes payload = {});

  // The grant that follows a request for that window's lock, if its reply is a refusal. Once the
  // caller has dropped this, such a grant is given back.
  std::shared_ptr<const Answer> expect_grant(std::uint64_t context, bool exclusive);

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
  void handle_fault(const MessageHeader& header, ConstBytes payload);
  void handle_grant(const MessageHeader& header);

 private:
  struct Awaited : Destination {
    std::uint64_t completes = 0;
    std::uint64_t context = 0;
    bool cancelled = false;
    std::shared_ptr<Answer> answer;
  };

  struct ExpectedGrant {
    std::uint64_t context;
    bool exclusive;
    std::weak_ptr<Answer> answer;
  };

  static constexpr std::size_t kLongestQueue = 256;
  static constexpr std::size_t kMostQueued = 4096;  // Shared by the sessions that have a queue.
  static constexpr std::size_t kMostBatchingPeers = 256;
  static constexpr std::size_t kEarlyBatchBytes = 512;
  static constexpr std::uint64_t kCostOfAnswer = 256;

  // Records collect up to here before they are pushed without a flush. A write into a ring is
  // cheap and lets the target start early; one into the network costs microseconds. The more
  // peers have records waiting, the fewer each may have, which bounds the sum.
  std::size_t batch_bytes() const {
    const std::size_t peers = engine_.peers_with_output();
    if (peers > kMostBatchingPeers) return kHeaderBytes;
    return !has_cheap_writes_ && peers <= 4 ? 96 * kKiB : 8 * kKiB;
  }
  bool has_room() const {
    return peer_.outbox.backlog() < batch_bytes() && awaited_bytes_ < allowance_ && peer_.gone.ok();
  }
  Awaited& await(std::uint64_t completes, std::uint64_t bytes = 0) {
    covered_ = completes;
    awaited_bytes_ += bytes + kCostOfAnswer;
    Awaited& awaited = awaited_.emplace_back();
    awaited.completes = completes;
    awaited.bytes = bytes;
    return awaited;
  }
  template <class Send>
  std::uint64_t submit_by(Send send, std::uint64_t context);
  void send_short(const ShortRecord& record);
  void send_or_queue(const Access& access, std::uint64_t context);
  bool send(Transfer& transfer, std::uint64_t& budget);
  void acknowledge_if_wanted();
  void reject_reply();
  void take_allowance(const MessageHeader& reply) {
    allowance_ = std::clamp(reply.offset, kLeastAllowance, kMostAllowance);
  }

  Engine& engine_;
  Peer& peer_;
  std::vector<Session*>& queued_;
  bool has_cheap_writes_;
  std::unordered_map<std::uint64_t, Status*> refusals_;  // By context.
  std::deque<Transfer> queue_;
  std::deque<Awaited> awaited_;
  std::uint64_t awaited_bytes_ = 0;
  std::uint64_t allowance_ = kLeastAllowance;  // Bounds the answers in the target's outbox.
  std::vector<ExpectedGrant> grants_;
  bool landing_ = false;  // The oldest answer is arriving in bulk.

  // Operation numbers, each at most the one before.
  std::uint64_t submitted_ = 0;
  std::uint64_t sent_ = 0;
  std::uint64_t covered_ = 0;  // An answer that is due, or came, completes this one.
  std::uint64_t complete_ = 0;

  std::uint64_t wanted_ = 0;  // Somebody waits for this one to be complete.
};

// The sessions of this process, one for each peer that it has used. Under the engine's lock.
class Sessions {
 public:
  explicit Sessions(Engine& engine) : engine_(engine) {}

  Session& with(Peer& peer) {
    if (peer.state == nullptr) peer.state = std::make_unique<Session>(engine_, peer, queued_);
    return static_cast<Session&>(*peer.state);
  }

  // As Session::advance, for all.
  bool advance() { return (!queued_.empty() || !holding_.empty()) && advance_waiting(); }

  // Those that have a signal to submit once its copies are complete.
  std::vector<HeldSignals*>& holding() { return holding_; }

 private:
  [[gnu::noinline]] bool advance_waiting();

  Engine& engine_;
  std::vector<Session*> queued_;
  std::vector<HeldSignals*> holding_;
};

}  // namespace plumb::core
