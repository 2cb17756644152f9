#include "window/session.hpp"

#include "kernels/copy.hpp"

namespace plumb::core {
namespace {

// One call sends this much at most, so that a long transfer goes on in the background.
constexpr std::uint64_t kBytesPerTurn = kMiB;

}  // namespace

// Returns whether the transfer is all sent.
bool Session::send(Transfer& transfer, std::uint64_t& budget) {
  while (budget > 0 && has_room()) {
    // What a stream refuses is copied, so records shrink once several peers are slow.
    const std::uint64_t limit = engine_.stalled_peers() < 2 ? kMaxBulkBytes : 0;
    const std::uint64_t before = transfer.bytes_done();
    const std::uint64_t least_lent = std::min(batch_bytes(), kMaxPayloadBytes);
    Destination destination = transfer.emit(engine_, peer_, limit, least_lent);
    budget -= std::min(budget, transfer.bytes_done() - before);
    if (transfer.done()) ++sent_;
    if (const std::uint64_t bytes = destination.bytes; bytes != 0) {
      static_cast<Destination&>(await(sent_, bytes)) = std::move(destination);
    }
    if (peer_.outbox.has_loans() || peer_.outbox.backlog() >= batch_bytes()) engine_.push(peer_);
    if (transfer.done()) return true;
  }
  return false;
}

std::uint64_t Session::submit(const Access& access, std::uint64_t context) {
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
  await(sent_);
}

void Session::request_completion() {
  wanted_ = submitted_;
  acknowledge_if_wanted();
  engine_.push(peer_);
}

std::shared_ptr<const Answer> Session::ask(const MessageHeader& header, ConstBytes payload) {
  engine_.append(peer_, header, payload);
  return push_request();
}

std::shared_ptr<const Answer> Session::ask(const PlainOperation& operation, std::uint64_t context,
                                           std::uint64_t offset, std::uint8_t flags) {
  emit_plain(engine_, peer_, operation, context, offset, flags);
  return push_request();
}

std::shared_ptr<const Answer> Session::push_request() {
  auto answer = std::make_shared<Answer>();
  await(sent_).answer = answer;
  engine_.push(peer_);
  return answer;
}

void Session::reject_reply() {
  engine_.give_up_on(peer_, fail(Code::protocol, "it sent a reply that fits no request"));
}

void Session::handle(const MessageHeader& header, ConstBytes payload) {
  if (awaited_.empty()) return reject_reply();
  const Awaited& to = awaited_.front();
  if (to.answer != nullptr) {
    *to.answer = {true, header.argument, {payload.begin(), payload.end()}};
  } else if (!payload.empty()) {  // A refused request has an empty reply.
    if (payload.size() != to.bytes) return reject_reply();
    if (to.shaped != nullptr) {
      unpack(to.shaped->base, to.shaped->cursor, payload, to.element);
    } else if (info_of(to.element).padded) {
      copy_elements(to.adjacent, payload.data(), payload.size(), to.element);
    } else {
      copy_bytes(to.adjacent, payload.data(), payload.size());
    }
  }
  placed();
}

// Only a contiguous get asks for this much.
Bytes Session::place(const MessageHeader& header) {
  if (!awaited_.empty() && awaited_.front().bytes == header.payload_bytes) {
    return {awaited_.front().adjacent, header.payload_bytes};
  }
  reject_reply();
  return {};
}

void Session::placed() {
  complete_ = awaited_.front().completes;
  awaited_bytes_ -= awaited_.front().bytes + kCostOfAnswer;
  awaited_.pop_front();
}

}  // namespace plumb::core
