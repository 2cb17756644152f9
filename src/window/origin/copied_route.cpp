#include "window/origin/copied_route.hpp"

#include "datatype/cursor.hpp"

namespace plumb::core {
namespace {

// Waking a target's agent costs about as much as this many system calls.
constexpr std::uint8_t kCopiesBeforeBurst = 2;
// Up to here, two copies through a polling target's ring take less than the kernel's one.
constexpr std::uint64_t kMostRingBytes = 48 * kKiB;
// A copy transport pays for each block, so many short ones travel better packed.
constexpr std::uint64_t kFewBlocks = 4;
constexpr std::uint64_t kShortBlockBytes = 2 * kKiB;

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

// What a Copier needs of the route, for one access.
class CopiedRoute::AccessCarrier final : public Copier::Carrier {
 public:
  AccessCarrier(CopiedRoute& route, const CopyBatches::DestinationPtr& to, EngineLock& lock)
      : route_(route), to_(to), lock_(lock) {}

  Status start(Direction direction, std::span<const CopyPiece> pieces) override {
    Status failure;
    const auto ends_with = [&](const Result<std::size_t>& started) {
      failure = started.status();
      if (started.ok()) pieces = pieces.subspan(*started);
      return pieces.empty() || !started.ok();
    };
    if (route_.at_once_ != nullptr) {
      lock_.unlock();
      while (!ends_with(route_.at_once_->start(direction, pieces))) {
      }
      lock_.lock();
    } else {
      PLUMB_TRY(wait().until(
          lock_, [&] { return ends_with(route_.batches_.start(to_, direction, pieces)); }));
    }
    return route_.explain(failure);
  }

  Status settle() override {
    const std::uint32_t batch = route_.batches_.newest();
    Result<bool> settled = true;
    PLUMB_TRY(wait().until(lock_, [&] {
      settled = route_.batches_.has_settled(batch);
      return !settled.ok() || *settled;
    }));
    return route_.explain(settled.status());
  }

  Status send(const Access& fragment) override { return route_.send(fragment, lock_); }

 private:
  Wait wait() const { return route_.team().wait_for(route_.rank()); }

  CopiedRoute& route_;
  const CopyBatches::DestinationPtr& to_;
  EngineLock& lock_;
};

CopiedRoute::CopiedRoute(const Team& team, int rank, Sessions& sessions, const Target& target,
                         const MappedSignals& signals, TransportId transport, ConstBytes key,
                         KeyDirectory* directory)
    : MessagedRoute(team, rank, sessions.with(team.peer(rank)), signals),
      target_(target),
      transport_(transport),
      abilities_(team.engine().abilities(transport)),
      batches_([this](ConstBytes of) { return open_remote(of); }),
      window_(std::make_shared<CopyBatches::Destination>(key)),
      held_(sessions, session(), batches_, team.context()),
      help_(team, sessions, HelpedCopy::Means::cross_memory) {
  if (directory != nullptr) region_keys_.emplace(*directory, team, rank, batches_);
}

bool CopiedRoute::vouches_for(const Access& access) {
  if (!region_keys_) return false;
  if (!access.is_atomic()) region_keys_->request(access);
  return region_keys_->find(access) != nullptr;
}

Status CopiedRoute::carry(Access& access, EngineLock& lock) {
  if (access.signal) [[unlikely]]
    return carry_with_signal(access, lock);
  if (access.is_atomic() || (access.checked_by_target && !region_keys_) || !prefers_copy(access))
    return MessagedRoute::carry(access, lock);
  return region_keys_ ? carry_to_region(*region_keys_, access, lock) : copy(window_, access, lock);
}

// One message carries data and signal, if the data is short or only the target can check it.
// Otherwise the signal follows by itself.
Status CopiedRoute::carry_with_signal(Access& access, EngineLock& lock) {
  const Signal signal = access.signal;
  const auto wait_until = [&](auto done) { return team().wait_for(rank()).until(lock, done); };
  if (access.checked_by_target) PLUMB_TRY(wait_until([&] { return !held_.holds(signal.counter); }));
  const bool is_short = access.bytes != 0 && is_short_record(access);
  if (access.checked_by_target || (is_short && !held_.holds(signal.counter) &&
                                   (!abilities_.copies_at_once || peer().is_polling()))) {
    return MessagedRoute::carry(access, lock);
  }
  if (is_short && try_post(ShortRecord::of(access, team().context()))) return {};
  if (access.bytes != 0) {
    access.signal = {};
    const Status carried = carry(access, lock);
    access.signal = signal;
    PLUMB_TRY(carried);
  }
  if (!held_.has_space()) PLUMB_TRY(wait_until([&] { return held_.has_space(); }));
  if (batches_.newest() == 0 && !held_.holds(signal.counter)) return raise(signal, lock);
  PLUMB_TRY(check_usable(lock));
  held_.hold(signal);
  held_.advance();
  push(lock);
  team().progress().wake_watcher(lock);
  return {};
}

// Until the key has come, messages carry the data, so no access waits for a registration.
Status CopiedRoute::carry_to_region(RegionKeys& keys, Access& access, EngineLock& lock) {
  const RegionKeys::Key* key = keys.find(access);
  if (key == nullptr) keys.request(access);
  if (key == nullptr || key->destination == nullptr) return MessagedRoute::carry(access, lock);
  // A share of its own, since the key may be revoked while the copy waits for room.
  Status status = copy(CopyBatches::DestinationPtr(key->destination), access, lock);
  if (keys.release_unused()) team().progress().wake_watcher(lock);
  return status;
}

// Only what carry() would leave to messages.
bool CopiedRoute::try_send(const ShortRecord& record, const EngineLock& lock) {
  if (record.signal && !abilities_.copies_at_once) {
    return !held_.holds_any() && MessagedRoute::try_send(record, lock);
  }
  return (record.verb() >= Verb::accumulate || short_copies_ == kCopiesBeforeBurst ||
          peer().is_polling()) &&
         MessagedRoute::try_send(record, lock);
}

bool CopiedRoute::prefers_copy(const Access& access) {
  // A polling target answers a short record sooner than the kernel could copy.
  const bool polls = peer().is_polling();
  if (is_short_record(access)) return !polls && (access.has_request || !joins_burst());
  // A bounce copies twice, as a message does, but on one processor.
  if (polls &&
      (access.bytes <= (abilities_.copies_at_once ? kMostRingBytes : kShortRecordBytes) ||
       suffers_4k_aliasing(access.direction(), access.as_one_block(target_.extent.address)))) {
    return false;
  }
  return !has_many_short_blocks(access.target, access.bytes) &&
         !has_many_short_blocks(access.local(), access.bytes);
}

// Whether a short put or get should wake the target, and share one answer with those that follow
// before the flush, rather than cost a system call of its own.
bool CopiedRoute::joins_burst() {
  if (!abilities_.copies_at_once) return false;
  if (short_copies_ == kCopiesBeforeBurst) return session().can_send_now();
  ++short_copies_;
  return false;
}

Status CopiedRoute::copy(const CopyBatches::DestinationPtr& to, Access& access, EngineLock& lock) {
  PLUMB_TRY(check_usable(lock));
  const bool at_once = abilities_.copies_at_once;
  if (at_once && at_once_ == nullptr) {
    PLUMB_LET(opened, open_remote({}));
    at_once_ = std::move(opened);
  }
  AccessCarrier carrier(*this, to, lock);
  Copier copier(carrier, target_.extent.address,
                std::max(abilities_.copy_alignment, settings()->copy_alignment), at_once);
  const auto copy_part = [&](const CopyPiece& part) {
    return copier.run(access.direction(), part);
  };
  PLUMB_TRY(help_.suits(rank(), target_, access)
                ? help_.run(rank(), target_, access, copy_part, lock)
                : copier.run(access));
  if (access.has_request) push(lock);
  access.bounced |= copier.bounced();
  Counters::mine().count(counted_as(access.verb),
                         copier.copied() ? transport_ : peer().message_carrier());
  return {};
}

Result<std::unique_ptr<RemoteMemory>> CopiedRoute::open_remote(ConstBytes key) const {
  return team().engine().transport(transport_).open_remote(peer().contact(transport_), key);
}

// A copy may be the first to find the target's end. A fabric reached it at wire-up, so being unable
// to connect means the same.
Status CopiedRoute::explain(const Status& failure) const {
  if (failure.ok()) return failure;
  const bool ended = failure.code() == Code::peer_failed ||
                     (failure.code() == Code::unreachable && !abilities_.copies_at_once);
  if (ended) team().engine().give_up_on(peer(), failure);
  return fail(ended ? Code::peer_failed : failure.code(), "copying to or from rank {}: {}", rank(),
              failure.message());
}

Mark CopiedRoute::mark(Depth depth) const {
  Mark mark = MessagedRoute::mark(depth);
  mark.batch = batches_.newest();
  mark.signals = held_.newest();
  return mark;
}

void CopiedRoute::request_completion(const Mark& mark, const EngineLock& lock) {
  MessagedRoute::request_completion(mark, lock);
  if (mark.batch != 0) (void)batches_.has_settled(mark.batch);  // has_reached() gives the outcome.
}

Result<bool> CopiedRoute::has_reached(const Mark& mark) {
  if (mark.batch == 0 && mark.signals == 0) return MessagedRoute::has_reached(mark);
  PLUMB_LET(answered, MessagedRoute::has_reached(mark));
  const Result<bool> settled = batches_.has_settled(mark.batch);
  if (!settled.ok()) return explain(settled.status());
  return answered && *settled && held_.have_arrived(mark.signals);
}

bool CopiedRoute::try_retire() {
  if (batches_.newest() != 0 || !held_.have_arrived(held_.newest()) ||
      !MessagedRoute::try_retire()) {
    return false;
  }
  short_copies_ = 0;
  return true;
}

// A copy cannot be called back, so this waits for it unless the target itself has gone.
void CopiedRoute::abandon(const Status& why, EngineLock& lock) {
  MessagedRoute::abandon(why, lock);
  held_.cancel();
  team().wait_for(rank()).despite_failures(
      lock, [this] { return !peer().gone.ok() || batches_.has_drained(); });
}

}  // namespace plumb::core
