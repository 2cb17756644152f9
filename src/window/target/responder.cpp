#include "window/target/responder.hpp"

#include <algorithm>

#include "kernels/copy.hpp"
#include "window/access/access.hpp"
#include "window/shared/chunk_key.hpp"
#include "window/target/lock_holders.hpp"
#include "window/target/run_list.hpp"

namespace plumb::core {
namespace {

// From this size on, a get is answered straight from the window.
constexpr std::size_t kLeastLentAnswer = 4 * kKiB;

// What the origins together may have this process hold in answers that they have yet to read.
constexpr std::uint64_t kAnswerBudget = 16 * kMiB;

bool wants_answer(const MessageHeader& header) {
  switch (header.kind) {
    case MessageKind::get:
    case MessageKind::get_accumulate:
    case MessageKind::compare_and_swap:
    case MessageKind::lock:
    case MessageKind::find_region:
    case MessageKind::help:
    case MessageKind::describe:
      return true;
    default:
      return header.has(kAcknowledge);
  }
}

Status no_such_window() {
  return fail(Code::sync, "the target has freed the window; finish all epochs before freeing it");
}

Status check_elements(const MessageHeader& header, const RunList& runs,
                      const ServedWindow& window) {
  if (header.element >= kElementCount || header.op >= kOpCount) {
    return malformed(header, "an unknown type or operation");
  }
  const Element element{header.element};
  const ElementInfo& info = info_of(element);
  const bool swaps = header.kind == MessageKind::compare_and_swap;
  if (swaps ? !info.comparable || header.argument != info.size
            : !supports(element, Op{header.op})) {
    return malformed(header, "a type that does not suit its operation");
  }
  const std::uint64_t operands = swaps ? 2 : (Op{header.op} == Op::no_op ? 0 : 1);
  if (runs.data().size() != operands * header.argument) return malformed(header, "a bad payload");
  for (std::size_t i = 0; i < runs.size(); ++i) {
    const Run run = runs[i];
    if (!Alignment::found_in(info.size).divides(run.block))
      return malformed(header, "a split element");
    const Alignment found = Alignment::found_in(
        address_of(displaced(window.memory.base, run.offset)) | (run.count > 1 ? run.stride : 0));
    if (found < info.alignment && !header.has(kMayBounce)) {
      return misaligned_target(window.rank, run.offset, element, found);
    }
  }
  return {};
}

// One by one, as if they had come so: programs poll a cell that they put behind their data.
Status put_in_order(const MessageHeader& header, ConstBytes data, const ServedWindow& window) {
  const std::size_t piece = header.element;
  if (header.has(kScattered) || piece == 0 || data.size() % piece != 0) {
    return malformed(header, "puts that cannot be joined");
  }
  std::byte* const target = displaced(window.memory.base, static_cast<std::int64_t>(header.offset));
  for (std::size_t done = 0; done < data.size(); done += piece) {
    copy_bytes(target + done, &data[done], piece);
    std::atomic_signal_fence(std::memory_order_release);
  }
  return {};
}

bool names_a_rank(const MessageHeader& header, const ServedWindow& window) {
  return header.argument < static_cast<std::uint64_t>(window.members->size());
}

Status note_synchronisation(const MessageHeader& header, const ServedWindow& window) {
  if (!names_a_rank(header, window)) return malformed(header, "a bad rank");
  PeerWords& words = (*window.words)[static_cast<int>(header.argument)];
  (header.kind == MessageKind::post ? words.posts : words.completions).increment();
  return {};
}

}  // namespace

struct Responder::Request {
  Peer& from;
  const MessageHeader& header;
  ConstBytes payload;
  ServedWindow* window;
  bool answered = false;
};

void Responder::remove(std::uint64_t context) {
  if (const ServedWindow* window = find(context)) locks_.forget(*window);
  windows_.erase(context);
  recent_window_ = nullptr;
  drop_stranded_puts();
}

// Allocates nothing, since a window's destructor calls it. The refusal follows in placed().
void Responder::drop_stranded_puts() {
  for (Landing& landing : landings_) {
    const ServedWindow* window = find(landing.context);
    const Bytes rest = landing.from->reassembler.landing_zone();
    if (rest.empty() ||
        (window != nullptr &&
         (!window->dynamic || window->regions.covers(address_of(rest.data()), rest.size())))) {
      continue;
    }
    landing.from->reassembler.discard_landing();
    landing.dropped = true;
  }
}

ServedWindow* Responder::find(std::uint64_t context) {
  if (recent_window_ == nullptr || recent_context_ != context) {
    const auto found = windows_.find(context);
    recent_context_ = context;
    recent_window_ = found != windows_.end() ? found->second : nullptr;
  }
  return recent_window_;
}

void Responder::refuse(Peer& from, const MessageHeader& header, const Status& why) {
  WireWriter writer;
  put_status(writer, why);
  engine_.append(from, {.kind = MessageKind::fault, .context = header.context}, writer.take());
}

MessageHeader Responder::reply() const {
  const std::uint64_t share = kAnswerBudget / std::max<std::size_t>(engine_.speakers(), 1);
  return {.kind = MessageKind::reply, .offset = std::clamp(share, kLeastAllowance, kMostAllowance)};
}

Bytes Responder::answer(Request& request, std::uint64_t bytes, std::uint64_t argument) {
  request.answered = true;
  MessageHeader header = reply();
  header.payload_bytes = static_cast<std::uint32_t>(bytes);
  header.argument = argument;
  return engine_.append(request.from, header);
}

void Responder::handle(Peer& from, const MessageHeader& header, ConstBytes payload) {
  Request request{from, header, payload, find(header.context)};
  engine_.note_request();
  // What the origin has posted comes before its record.
  if (request.window != nullptr && request.window->mailbox != nullptr)
    request.window->mailbox->deliver();
  Status status;
  if (!header.has(kLockFirst | kUnlockAfter | kSignals)) [[likely]] {
    status = serve(request);
  } else if (request.window == nullptr) {
    status = no_such_window();
  } else {
    status = header.has(kSignals) ? serve_with_signal(request) : serve_with_lock(request);
  }
  if (!status.ok()) refuse(from, header, status);
  if (!request.answered && wants_answer(header)) answer(request, 0);
}

// An operation's own answer has the verdict `granted`.
Status Responder::serve_with_lock(Request& request) {
  static_assert(LockWord::Verdict::granted == LockWord::Verdict{});
  const MessageHeader& header = request.header;
  if (header.kind < MessageKind::put || header.kind > MessageKind::sync) {
    return malformed(header, "an operation's flags");
  }
  ServedWindow& window = *request.window;
  const bool exclusive = header.has(kExclusive);
  if (header.has(kLockFirst)) {
    const LockWord::Verdict verdict =
        window.locks.try_acquire(window.control->lock, request.from, exclusive);
    if (verdict != LockWord::Verdict::granted) {
      answer(request, 0, static_cast<std::uint64_t>(verdict));
      return {};
    }
  } else if (!window.control->lock.is_held(exclusive)) {
    return malformed(header, "no lock to release");
  }
  Status status = serve(request);
  if (header.has(kUnlockAfter)) status.keep_first(unlock(request));
  return status;
}

Status Responder::serve_with_signal(Request& request) {
  const MessageHeader& header = request.header;
  if ((header.kind != MessageKind::put && header.kind != MessageKind::sync) ||
      header.has(kLockFirst | kUnlockAfter) || request.payload.size() < kSignalBytes) {
    return malformed(header, "no place for a signal");
  }
  const Signal signal = decode_signal(request.payload);
  if (!is_valid(signal, request.window->block->signal_count())) {
    return malformed(header, "a bad signal");
  }
  request.payload = request.payload.first(request.payload.size() - kSignalBytes);
  if (header.kind == MessageKind::put) PLUMB_TRY(put(request));
  request.window->block->counters_of(request.window->control)->raise(signal);
  return {};
}

Status Responder::serve(Request& request) {
  const MessageHeader& header = request.header;
  if (header.kind == MessageKind::sync) return {};
  if (request.window == nullptr) return no_such_window();
  switch (header.kind) {
    case MessageKind::put:
      return put(request);
    case MessageKind::get:
      return get(request);
    case MessageKind::accumulate:
    case MessageKind::get_accumulate:
    case MessageKind::compare_and_swap:
      return update(request);
    case MessageKind::lock:
      answer(request, 0,
             static_cast<std::uint64_t>(
                 locks_.lock(*request.window, request.from, header.has(kExclusive))));
      return {};
    case MessageKind::unlock:
      return unlock(request);
    case MessageKind::watch_holders:
      locks_.watch_holders(*request.window, request.from);
      if (header.has(kAcknowledge)) name_holders(request);
      return {};
    case MessageKind::post:
    case MessageKind::complete:
      return note_synchronisation(header, *request.window);
    case MessageKind::describe:
      describe(request);
      return {};
    case MessageKind::find_region:
      return find_region(request);
    case MessageKind::want_key:
      return grant_key(request);
    case MessageKind::release_key:
      request.window->registered.release(request.from, header.argument);
      return {};
    case MessageKind::help:
      return help(request);
    default:
      return malformed(header, "no meaning for a window");
  }
}

// The reply has a rank in each 4 bytes, for as many as fit.
void Responder::name_holders(Request& request) {
  const std::vector<int> holders = holders_of(*request.window);
  const std::size_t count = std::min(holders.size(), kMaxPayloadBytes / sizeof(std::int32_t));
  const Bytes payload = answer(request, count * sizeof(std::int32_t));
  for (std::size_t i = 0; i < count; ++i) {
    store_le<std::int32_t>(&payload[i * sizeof(std::int32_t)], holders[i]);
  }
}

Status Responder::put(Request& request) {
  RunList runs;
  PLUMB_TRY(runs.read(request.header, request.payload, *request.window, kMaxPayloadBytes));
  if (runs.data().size() != request.header.argument) {
    return malformed(request.header, "a bad payload");
  }
  if (request.header.has(kJoined))
    return put_in_order(request.header, runs.data(), *request.window);
  const std::byte* data = runs.data().data();
  for (std::size_t i = 0; i < runs.size(); ++i) {
    const Run run = runs[i];
    std::byte* const target = displaced(request.window->memory.base, run.offset);
    if (run.count == 1) {
      copy_bytes(target, data, run.block);
    } else {
      copy_rows(target, run.stride, data, static_cast<std::int64_t>(run.block), run.block,
                run.count);
    }
    data += run.bytes();
  }
  return {};
}

Bytes Responder::place(Peer& from, const MessageHeader& header) {
  const ServedWindow* window = find(header.context);
  RunList runs;
  Status status =
      window != nullptr ? runs.read(header, {}, *window, kMaxBulkBytes) : no_such_window();
  if (status.ok() && header.argument != header.payload_bytes) {
    status = malformed(header, "a bad payload");
  }
  if (header.has(kLockFirst | kUnlockAfter)) status = malformed(header, "a lock with bulk data");
  if (window != nullptr && status.ok()) {
    landings_.push_back({&from, header.context});
    return {displaced(window->memory.base, runs[0].offset), header.payload_bytes};
  }
  refuse(from, header, status);
  return {};
}

void Responder::placed(Peer& from, const MessageHeader& header) {
  const auto landing = std::find_if(landings_.begin(), landings_.end(),
                                    [&from](const Landing& each) { return each.from == &from; });
  if (landing != landings_.end()) {
    const bool dropped = landing->dropped;
    landings_.erase(landing);
    if (dropped) {
      const ServedWindow* window = find(header.context);
      refuse(from, header,
             window != nullptr ? not_attached(window->rank, header.offset, header.argument)
                               : no_such_window());
    }
  }
  if (wants_answer(header)) engine_.append(from, reply());
}

Status Responder::get(Request& request) {
  const MessageHeader& header = request.header;
  RunList runs;
  PLUMB_TRY(runs.read(header, request.payload, *request.window,
                      header.has(kScattered) ? kMaxPayloadBytes : kMaxBulkBytes));
  // A loan is read later, which must not be after the unlock.
  if (!header.has(kScattered | kUnlockAfter) && header.argument >= kLeastLentAnswer) {
    request.answered = true;
    engine_.lend(request.from, reply(),
                 {displaced(request.window->memory.base, runs[0].offset), header.argument});
    return {};
  }
  std::byte* data = answer(request, header.argument).data();
  for (std::size_t i = 0; i < runs.size(); ++i) {
    const Run run = runs[i];
    const std::byte* const target = displaced(request.window->memory.base, run.offset);
    if (run.count == 1) {
      copy_bytes(data, target, run.block);
    } else {
      copy_rows(data, static_cast<std::int64_t>(run.block), target, run.stride, run.block,
                run.count);
    }
    data += run.bytes();
  }
  return {};
}

Status Responder::update(Request& request) {
  const MessageHeader& header = request.header;
  ServedWindow& window = *request.window;
  RunList runs;
  PLUMB_TRY(runs.read(header, request.payload, window, kMaxPayloadBytes));
  PLUMB_TRY(check_elements(header, runs, window));

  const Element element{header.element};
  ConstBytes operand = runs.data();
  if (!info_of(element).alignment.holds_for(operand.data())) {
    operand_bounce_.assign(operand.begin(), operand.end());
    operand = operand_bounce_;
  }
  // Not straight into the answer, since a fault must be able to go ahead of that.
  const bool fetches = header.kind != MessageKind::accumulate;
  if (fetches && fetched_.size() < header.argument) fetched_.resize(header.argument);
  std::byte* fetched = fetches ? fetched_.data() : nullptr;

  Updater updater(window.memory, window.control->pid, element, Op{header.op});
  bool intact = true;
  if (header.kind == MessageKind::compare_and_swap) {
    intact = updater.compare_and_swap(runs[0].offset, operand.data(), &operand[header.argument],
                                      fetched);
  } else {
    for (std::size_t i = 0; intact && i < runs.size(); ++i) {
      const Run run = runs[i];
      intact = updater.apply(run, operand.data(), fetched);
      if (!operand.empty()) operand = operand.subspan(run.bytes());
      if (fetches) fetched += run.bytes();
    }
  }
  if (!intact) return report_dead_owner(request, updater.dead_owner());
  if (fetches)
    copy_bytes(answer(request, header.argument).data(), fetched_.data(), header.argument);
  return {};
}

// The notice goes ahead of the fault, so the origin can name the rank in its own terms.
Status Responder::report_dead_owner(Request& request, std::int32_t pid) {
  const ServedWindow& window = *request.window;
  if (const std::optional<int> rank = window.block->rank_of(pid)) {
    engine_.send_failure_notice(request.from, engine_.peer(window.members->process(*rank)));
  }
  return died_in_update(pid, window.rank);
}

Status Responder::unlock(Request& request) {
  const bool exclusive = request.header.has(kExclusive);
  if (!request.window->control->lock.is_held(exclusive)) {
    return malformed(request.header, "no lock to release");
  }
  locks_.unlock(*request.window, request.from, exclusive);
  return {};
}

void Responder::describe(Request& request) {
  const ServedWindow& window = *request.window;
  WireWriter writer;
  writer.put(address_of(window.memory.base)).put(window.bytes).put(window.unit);
  for (const auto& [transport, registration] : window.registrations) {
    if (index_of(transport) == request.header.offset) writer.put_raw(registration->key());
  }
  request.answered = true;
  engine_.append(request.from, reply(), writer.take());
}

// The answer's argument is 1 if this process has made the copy; otherwise the origin does.
Status Responder::help(Request& request) {
  const std::optional<CopyOffer> offer = CopyOffer::decode(request.payload);
  if (!offer) return malformed(request.header, "a bad payload");
  // Before the checks: the origin has not waited for an offer that it took back, so the region may
  // have been detached since.
  const std::optional<TransportId> copier = request.from.copier;
  if (!copier || !engine_.abilities(copier).copies_at_once ||
      !request.window->control->offer.claim(offer->token)) {
    return {};
  }
  RunList runs;
  PLUMB_TRY(runs.read(request.header, {}, *request.window, kMaxBulkBytes));
  const CopyPiece piece{displaced(request.window->memory.base, runs[0].offset), offer->address,
                        runs[0].block};
  const Direction from_here = offer->direction == Direction::put ? Direction::get : Direction::put;
  const auto route = engine_.transport(*copier).open_remote(request.from.contact(*copier), {});
  const bool copied = route.ok() && (*route)->start(from_here, {&piece, 1}).ok();
  if (copied) Counters::mine().count(Event::helped);
  answer(request, 0, copied ? 1 : 0);
  return {};
}

// A wish for memory that is not attached gets no answer, since the access behind it is refused.
Status Responder::grant_key(Request& request) {
  const MessageHeader& header = request.header;
  ServedWindow& window = *request.window;
  const auto rank = static_cast<int>(header.argument);
  if (!names_a_rank(header, window) || window.members->process(rank) != request.from.id) {
    return malformed(header, "a bad rank");
  }
  if (const Region* region = window.regions.find(header.offset)) {
    window.registered.grant({engine_, *window.members, header.context}, rank, *region,
                            header.offset);
  }
  return {};
}

Status Responder::find_region(Request& request) {
  if (!request.window->dynamic || request.payload.size() % kChunkNameBytes != 0) {
    return malformed(request.header, "a bad question");
  }
  WireWriter writer;
  for (WireReader names(request.payload); !names.finished();) {
    writer.put_flag(get_live_chunk_name(names));
  }
  if (const Region* region = request.window->regions.find(request.header.offset)) {
    writer.put(region->first).put(region->bytes);
    put_chunk_key(writer,
                  ChunkKey::of(region->mapped, region->bytes, *request.window->process_stripes));
  }
  request.answered = true;
  engine_.append(request.from, reply(), writer.take());
  return {};
}

}  // namespace plumb::core
