#include "window/origin/session.hpp"

#include "kernels/copy.hpp"
#include "window/origin/held_signals.hpp"

namespace plumb::core {
namespace {

// One call sends this much at most, so that a long transfer goes on in the background.
constexpr std::uint64_t kBytesPerTurn = kMiB;

}  // namespace

// Returns whether the transfer is all sent.
bool Session::send(Transfer& transfer, std::uint64_t& budget) {
  if (transfer.done()) {  // Cancelled.
    ++sent_;
    return true;
  }
  while (budget > 0 && has_room()) {
    // What a stream refuses is copied, so records shrink once several peers are slow.
    std::uint64_t limit = engine_.stalled_peers() < 2 ? kMaxBulkBytes : 0;
    if (transfer.fetches()) limit = std::min(limit, allowance_);
    const std::uint64_t before = transfer.bytes_done();
    const std::uint64_t least_lent = std::min(batch_bytes(), kMaxPayloadBytes);
    Destination destination = transfer.emit(engine_, peer_, limit, least_lent);
    budget -= std::clamp<std::uint64_t>(transfer.bytes_done() - before, 1, budget);
    if (transfer.done()) ++sent_;
    if (const std::uint64_t bytes = destination.bytes; bytes != 0) {
      Awaited& awaited = await(sent_, bytes);
      static_cast<Destination&>(awaited) = std::move(destination);
      awaited.context = transfer.context();
    }
    if (peer_.outbox.has_loans() || peer_.outbox.backlog() >= batch_bytes()) engine_.push(peer_);
    if (transfer.done()) return true;
  }
  return false;
}

[[gnu::always_inline]] inline void Session::send_short(const ShortRecord& record) {
  const Bytes joined = record.may_join ? peer_.outbox.join_put(record.header) : Bytes();
  record.write_payload(!joined.empty() ? joined : engine_.append(peer_, record.header));
  ++sent_;
  const bool first_fetch = record.result != nullptr && awaited_.empty();
  if (record.result != nullptr) {
    Awaited& awaited = await(sent_, record.bytes());
    awaited.adjacent = record.result;
    awaited.context = record.header.context;
  }
  // A target that polls its ring works on these while the program issues more, or flushes.
  const std::size_t backlog = peer_.outbox.backlog();
  const bool early = (first_fetch || backlog >= kEarlyBatchBytes) && peer_.is_polling();
  if (early || backlog >= batch_bytes()) engine_.push(peer_);
}

void Session::send_or_queue(const Access& access, std::uint64_t context) {
  Transfer transfer(access, context);
  std::uint64_t budget = kBytesPerTurn;
  if (queue_.empty() && send(transfer, budget)) return;
  transfer.retain();
  if (queue_.empty()) queued_.push_back(this);
  queue_.push_back(std::move(transfer));
}

template <class Send>
[[gnu::always_inline]] inline std::uint64_t Session::submit_by(Send send, std::uint64_t context) {
  const std::uint64_t before = peer_.bytes_submitted();
  try {
    send();
  } catch (const std::bad_alloc&) {
    // Half an operation can be neither finished nor called back.
    if (peer_.bytes_submitted() != before) {
      cancel(context);
      peer_.outbox.clear();
      engine_.give_up_on(peer_, fail(Code::no_memory, "memory ran out in an operation on it"));
    }
    throw;
  }
  return ++submitted_;
}

std::uint64_t Session::submit(const ShortRecord& record) {
  return submit_by([&] { send_short(record); }, record.header.context);
}

std::uint64_t Session::submit(const Access& access, std::uint64_t context) {
  if (is_short_record(access) && can_send_now()) return submit(ShortRecord::of(access, context));
  return submit_by([&] { send_or_queue(access, context); }, context);
}

void Session::close_window(std::uint64_t context) {
  refusals_.erase(context);
  cancel(context);
}

void Session::cancel(std::uint64_t context) {
  for (Transfer& transfer : queue_) {
    if (transfer.context() == context) transfer.cancel();
  }
  for (Awaited& awaited : awaited_) awaited.cancelled |= awaited.context == context;
  if (landing_ && awaited_.front().cancelled) peer_.reassembler.discard_landing();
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

void Session::request_answer(std::uint64_t number) {
  if (is_complete(number)) return;
  wanted_ = std::max(wanted_, number);
  acknowledge_if_wanted();
}

std::shared_ptr<const Answer> Session::ask(const MessageHeader& header, ConstBytes payload) {
  auto answer = std::make_shared<Answer>();
  engine_.append(peer_, header, payload);
  await(sent_).answer = answer;
  engine_.push(peer_);
  return answer;
}

std::shared_ptr<const Answer> Session::expect_grant(std::uint64_t context, bool exclusive) {
  std::erase_if(grants_, [](const ExpectedGrant& grant) { return grant.answer.expired(); });
  auto answer = std::make_shared<Answer>();
  grants_.push_back({context, exclusive, answer});
  return answer;
}

void Session::handle_grant(const MessageHeader& header) {
  const bool exclusive = header.has(kExclusive);
  for (const ExpectedGrant& grant : grants_) {
    const std::shared_ptr<Answer> answer = grant.answer.lock();
    if (answer == nullptr || grant.context != header.context || grant.exclusive != exclusive)
      continue;
    if (!std::exchange(answer->arrived, true)) return;
  }
  engine_.append(peer_, {.kind = MessageKind::unlock,
                         .flags = exclusive ? kExclusive : std::uint8_t{0},
                         .context = header.context});
}

void Session::reject_reply() {
  engine_.give_up_on(peer_, fail(Code::protocol, "it sent a reply that fits no request"));
}

void Session::handle(const MessageHeader& header, ConstBytes payload) {
  if (awaited_.empty()) return reject_reply();
  take_allowance(header);
  const Awaited& to = awaited_.front();
  if (to.answer != nullptr) {
    *to.answer = {true, header.argument, {payload.begin(), payload.end()}};
  } else if (!payload.empty() && !to.cancelled) {  // A refused request has an empty reply.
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
  if (awaited_.empty() || awaited_.front().bytes != header.payload_bytes) {
    reject_reply();
    return {};
  }
  take_allowance(header);
  landing_ = true;
  const Awaited& to = awaited_.front();
  return to.cancelled ? Bytes() : Bytes(to.adjacent, header.payload_bytes);
}

void Session::placed() {
  complete_ = awaited_.front().completes;
  awaited_bytes_ -= awaited_.front().bytes + kCostOfAnswer;
  awaited_.pop_front();
  landing_ = false;
}

void Session::handle_fault(const MessageHeader& header, ConstBytes payload) {
  const auto refusal = refusals_.find(header.context);
  WireReader reader(payload);
  if (refusal != refusals_.end()) refusal->second->keep_first(get_status(reader));
}

bool Sessions::advance_waiting() {
  bool worked = false;
  for (HeldSignals* signals : holding_) worked |= signals->advance();
  std::erase_if(holding_, [](const HeldSignals* signals) { return !signals->holds_any(); });
  for (Session* session : queued_) worked |= session->advance();
  std::erase_if(queued_, [](const Session* session) { return !session->has_queue(); });
  return worked;
}

}  // namespace plumb::core
