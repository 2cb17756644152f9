// Operations on memory that this process cannot address: by a copy transport, or by messages.

#include "window/copier.hpp"
#include "window/window_state.hpp"

namespace plumb::core {
namespace {

// Up to here a polling target answers through its ring sooner than the kernel could copy.
constexpr std::uint64_t kLargestRingTransfer = 8 * kKiB;
// Waking a target's agent costs about as much as this many system calls.
constexpr std::uint8_t kCopiesBeforeBurst = 2;
// A copy transport pays for each block, so many short ones travel better packed.
constexpr std::uint64_t kFewBlocks = 4;
constexpr std::uint64_t kShortBlockBytes = 2 * kKiB;

// Whether it has just the buffers that it needs, and is an atomic that needs no special care.
bool is_well_formed(const PlainOperation& operation, std::uint64_t target_address) {
  const bool sends = operation.source != nullptr;
  const bool fetches = operation.result != nullptr;
  if (operation.verb == Verb::put) return sends && !fetches;
  if (operation.verb == Verb::get) return fetches && !sends;
  const ElementInfo& element = info_of(operation.element);
  if (element.padded || fetches == (operation.verb == Verb::accumulate) ||
      !element.alignment.divides(target_address | address_of(operation.source) |
                                 address_of(operation.result) | address_of(operation.compare))) {
    return false;
  }
  if (operation.verb == Verb::compare_and_swap) {
    return element.comparable && sends && operation.compare != nullptr;
  }
  return supports(operation.element, operation.op) &&
         (operation.op == Op::no_op ? fetches && !sends : sends);
}

// Judged by the first few runs, so that the cost does not grow with the layout.
bool has_many_short_blocks(const End& end, std::uint64_t bytes) {
  if (end.footprint.contiguous) return false;
  Cursor cursor(end.shape);
  std::uint64_t blocks = 0;
  std::uint64_t seen = 0;
  while (blocks <= kFewBlocks && seen < bytes) {
    const Run run = cursor.next(bytes - seen);
    blocks += run.count;
    seen += run.bytes();
  }
  return blocks > kFewBlocks && seen < blocks * kShortBlockBytes;
}

}  // namespace

// Is made, called and dropped with the engine's lock held.
class Window::RouteCarrier final : public Copier::Carrier {
 public:
  RouteCarrier(Window& window, int rank, bool at_once, Lock& lock)
      : window_(window), rank_(rank), at_once_(at_once), lock_(lock) {}

  Status start(Direction direction, std::span<const CopyPiece> pieces) override {
    Target& target = window_.targets_[rank_];
    Status failure;
    const auto start_some = [&] {
      const Result<std::size_t> started = target.route->start(direction, pieces);
      failure = started.status();
      if (started.ok()) pieces = pieces.subspan(*started);
      return pieces.empty() || !started.ok();
    };
    if (at_once_) {
      lock_.unlock();
      while (!start_some()) {
      }
      lock_.lock();
    } else {
      // Marked with each start, since another thread's flush may clear the mark during the wait.
      PLUMB_TRY(window_.state_->wait_for(rank_).until(lock_, [&] {
        target.copying = true;
        window_.mark_busy(rank_);
        return start_some();
      }));
    }
    return failure.ok() ? failure
                        : failure.within(fmt::format("copying to or from rank {}", rank_));
  }

  Status settle() override {
    if (at_once_) return {};
    Status failure;
    PLUMB_TRY(window_.state_->wait_for(rank_).until(
        lock_, [&] { return window_.copies_are_settled(rank_, failure); }));
    return failure;
  }

  Status send(const Access& fragment) override { return window_.send(rank_, fragment, lock_); }

 private:
  Window& window_;
  int rank_;
  bool at_once_;
  Lock& lock_;
};

bool Window::try_send(const PlainOperation& operation) {
  const int rank = operation.rank;
  if (!has_rank(rank)) return false;
  Target& target = targets_[rank];
  WindowState& state = *state_;
  std::uint64_t offset = 0;
  if (target.mapped != nullptr || operation.bytes - 1 >= kLargestRingTransfer || state.audited ||
      (epoch() < Epoch::fence && !target.open.load(std::memory_order_relaxed)) ||
      (state.locks_late && target.hold.load(std::memory_order_acquire) != Hold::shared) ||
      __builtin_mul_overflow(static_cast<std::uint64_t>(operation.displacement), target.unit,
                             &offset) ||
      !Region{0, target.bytes}.holds(offset, operation.bytes) ||
      !is_well_formed(operation, target.address + offset)) {
    return false;
  }
  if (target.awaits_lock()) return try_defer_operation(operation, offset);
  Peer& peer = state.team.peer(rank);
  const Lock lock = state.engine.lock();
  if (operation.verb < Verb::accumulate && target.copyable && !peer.is_polling() &&
      !joins_burst(rank)) {
    return false;
  }
  const bool was_stalled = peer.stalled;
  const std::uint64_t number =
      state.dispatcher.session(peer).try_submit(operation, context_, offset);
  if (number == 0) return false;
  note_submitted(rank, number, operation.result != nullptr);
  if (!was_stalled && peer.stalled) state.progress.wake_watcher(lock);
  Counters::mine().count(counted_as(operation.verb), peer.messenger.value_or(TransportId::self));
  return true;
}

// Whether a short put or get should wake the target, and share one answer with those that follow
// before the flush, rather than cost a system call of its own.
bool Window::joins_burst(int rank) {
  if (state_->team.peer(rank).copier != TransportId::cma) return false;
  std::uint8_t& copies = targets_[rank].short_copies;
  if (copies == kCopiesBeforeBurst) return true;
  ++copies;
  mark_busy(rank);  // So that the flush resets the count.
  return false;
}

void Window::note_submitted(int rank, std::uint64_t number, bool fetches) {
  targets_[rank].last_operation = number;
  if (fetches) targets_[rank].last_fetch = number;
  mark_busy(rank);
}

Status Window::run_remotely(int rank, const Access& access, bool copyable, bool& bounced) {
  if (state_->locks_late) PLUMB_TRY(acquire_late_lock(rank));
  Peer& peer = state_->team.peer(rank);
  Lock lock = state_->engine.lock();
  if (targets_[rank].awaits_lock()) PLUMB_TRY(take_deferred_lock(rank, lock));
  TransportId carrier = peer.messenger.value_or(TransportId::self);
  if (copyable && !access.is_atomic() && prefers_copy(rank, access)) {
    PLUMB_LET(copied, copy(rank, access, bounced, lock));
    if (copied) carrier = peer.copier.value_or(carrier);
  } else {
    PLUMB_TRY(send(rank, access, lock));
  }
  Counters::mine().count(counted_as(access.verb), carrier);
  return {};
}

Status Window::drop_for_lost(int rank, const Lock& lock) {
  never_complete(rank);
  return state_->team.failures().require(rank, lock);
}

bool Window::prefers_copy(int rank, const Access& access) const {
  // A bounce copies twice, as the ring does, but on one processor.
  if (state_->team.peer(rank).is_polling() &&
      (access.bytes <= kLargestRingTransfer ||
       suffers_4k_aliasing(access.direction(), access.as_one_block(targets_[rank].address)))) {
    return false;
  }
  return !has_many_short_blocks(access.target, access.bytes) &&
         !has_many_short_blocks(access.local(), access.bytes);
}

// Returns whether the copy transport carried any of it.
Result<bool> Window::copy(int rank, const Access& access, bool& bounced, Lock& lock) {
  Peer& peer = state_->team.peer(rank);
  if (!peer.gone.ok()) return drop_for_lost(rank, lock);
  const TransportId id = peer.copier.value_or(TransportId::cma);
  Transport& transport = state_->engine.transport(id);
  Target& target = targets_[rank];
  if (target.route == nullptr) {
    const auto key = state_->copy_keys.find(rank);
    PLUMB_LET(route, transport.open_remote(peer.contact(id), key != state_->copy_keys.end()
                                                                 ? ConstBytes(key->second)
                                                                 : ConstBytes()));
    target.route = std::move(route);
    if (key != state_->copy_keys.end()) state_->copy_keys.erase(key);
    // Only a stream shows whether the peer polls, and on one node it costs no traffic.
    if (peer.messenger == TransportId::shm) state_->engine.stream_to(peer);
  }
  const Abilities abilities = transport.abilities();
  RouteCarrier carrier(*this, rank, abilities.copies_at_once, lock);
  Copier copier(carrier, target.address,
                std::max(abilities.copy_alignment, settings()->copy_alignment),
                abilities.copies_at_once);
  PLUMB_TRY(may_be_helped(rank, access) ? copy_with_help(rank, access, copier, lock)
                                        : copier.run(access));
  bounced |= copier.bounced();
  return copier.copied();
}

Status Window::send(int rank, const Access& access, Lock& lock) {
  Peer& peer = state_->team.peer(rank);
  Session& session = state_->dispatcher.session(peer);
  if (!session.has_space()) {
    PLUMB_TRY(state_->wait_for(rank).until(lock, [&] { return session.has_space(); }));
  }
  if (!peer.gone.ok()) return drop_for_lost(rank, lock);

  const bool had_queue = session.has_queue();
  const bool was_stalled = peer.stalled;
  note_submitted(rank, session.submit(access, context_), access.fetches());
  const bool queued = !had_queue && session.has_queue();
  if (queued) state_->dispatcher.keep_advancing(session);
  if (queued || (!was_stalled && peer.stalled)) state_->progress.wake_watcher(lock);
  return {};
}

}  // namespace plumb::core
