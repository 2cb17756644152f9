#include "window/session.hpp"

#include "kernels/copy.hpp"

namespace plumb::core {
namespace {

// Small records collect up to here before they are pushed without a flush.
constexpr std::size_t kCoalescedBytes = 8 * kKiB;
// No record is added behind this many unsent bytes.
constexpr std::size_t kLongestBacklog = 32 * kKiB;
// Bounds what answers can pile up in the target's outbox.
constexpr std::uint64_t kMostAwaitedBytes = kMiB;
constexpr std::uint64_t kCostOfAnswer = 256;
// One call sends this much at most, so that a long transfer goes on in the background.
constexpr std::uint64_t kBytesPerTurn = kMiB;

}  // namespace

bool Session::has_room() const {
  return peer_.outbox.backlog() < kLongestBacklog && awaited_bytes_ < kMostAwaitedBytes &&
         peer_.gone.ok();
}

void Session::await(Awaited awaited) {
  covered_ = awaited.completes;
  awaited_bytes_ += awaited.destination.bytes + kCostOfAnswer;
  awaited_.push_back(std::move(awaited));
}

void Session::after_record(Destination destination, bool last) {
  if (last) ++sent_;
  if (destination.bytes != 0) await({sent_, std::move(destination)});
  // Also settles any loan, which is never smaller.
  static_assert(kCoalescedBytes <= Transfer::kLeastLentBytes);
  if (peer_.outbox.backlog() >= kCoalescedBytes) engine_.push(peer_);
}

// Returns whether the transfer is all sent.
bool Session::send(Transfer& transfer, std::uint64_t& budget) {
  while (budget > 0 && has_room()) {
    // What a stream refuses is copied, so records shrink once several peers are slow.
    const std::uint64_t limit = engine_.stalled_peers() < 2 ? kMaxBulkBytes : 0;
    const std::uint64_t before = transfer.bytes_done();
    Destination destination = transfer.emit(engine_, peer_, limit);
    budget -= std::min(budget, transfer.bytes_done() - before);
    after_record(std::move(destination), transfer.done());
    if (transfer.done()) return true;
  }
  return false;
}

std::uint64_t Session::submit(const Access& access, std::uint64_t context) {
  if (queue_.empty() && has_room() && Transfer::is_one_record(access) &&
      access.source.footprint.contiguous && access.result.footprint.contiguous) {
    after_record(Transfer::emit_whole(engine_, peer_, access, context), true);
    return ++submitted_;
  }
  Transfer transfer(access, context);
  std::uint64_t budget = kBytesPerTurn;
  if (!queue_.empty() || !send(transfer, budget)) {
    transfer.retain();
    queue_.push_back(std::move(transfer));
  }
  return ++submitted_;
}

bool Session::advance() {
  if (!peer_.gone.ok()) queue_.clear();
  std::uint64_t budget = kBytesPerTurn;
  while (!queue_.empty() && send(queue_.front(), budget)) {
    queue_.pop_front();
    if (sent_ >= wanted_) acknowledge_if_wanted();
  }
  if (budget == kBytesPerTurn) return false;
  acknowledge_if_wanted();
  engine_.push(peer_);
  return true;
}

void Session::acknowledge_if_wanted() {
  if (covered_ >= std::min(wanted_, sent_)) return;
  if (!peer_.outbox.acknowledge_newest()) {
    engine_.append(peer_, {.kind = MessageKind::sync, .flags = kAcknowledge});
  }
  await({sent_});
}

void Session::request_completion() {
  wanted_ = submitted_;
  acknowledge_if_wanted();
  engine_.push(peer_);
}

std::shared_ptr<const Answer> Session::ask(const MessageHeader& header) {
  auto answer = std::make_shared<Answer>();
  engine_.append(peer_, header);
  await({.completes = sent_, .answer = answer});
  engine_.push(peer_);
  return answer;
}

void Session::reject_reply() {
  engine_.give_up_on(peer_, fail(Code::protocol, "it sent a reply that fits no request"));
}

void Session::handle(const MessageHeader& header, ConstBytes payload) {
  if (awaited_.empty()) return reject_reply();
  const Awaited& awaited = awaited_.front();
  const Destination& to = awaited.destination;
  if (awaited.answer != nullptr) {
    *awaited.answer = {true, header.argument, {payload.begin(), payload.end()}};
  } else if (!payload.empty()) {  // A refused request has an empty reply.
    if (payload.size() != to.bytes) return reject_reply();
    if (to.shaped != nullptr) {
      unpack(to.shaped->base, to.shaped->cursor, payload, to.element);
    } else {
      copy_elements(to.adjacent, payload.data(), payload.size(), to.element);
    }
  }
  placed();
}

// Only a contiguous get asks for this much.
Bytes Session::place(const MessageHeader& header) {
  if (!awaited_.empty() && awaited_.front().destination.bytes == header.payload_bytes) {
    return {awaited_.front().destination.adjacent, header.payload_bytes};
  }
  reject_reply();
  return {};
}

void Session::placed() {
  complete_ = awaited_.front().completes;
  awaited_bytes_ -= awaited_.front().destination.bytes + kCostOfAnswer;
  awaited_.pop_front();
}

}  // namespace plumb::core
