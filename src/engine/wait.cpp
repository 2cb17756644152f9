#include "engine/wait.hpp"

#include <algorithm>
#include <thread>

#include "base/settings.hpp"

namespace plumb::core {
namespace {

// The host's traffic cannot wake plumb.
constexpr std::chrono::milliseconds kSleepUnderHost{1};
constexpr std::chrono::milliseconds kLongestRetryPause{10};
constexpr unsigned kPausesPerHostTurn = 4;
constexpr unsigned kChecksPerNodeSurvey = 3;

Clock::duration liveness_interval() {
  return std::clamp<Clock::duration>(settings()->timeout / 8, std::chrono::milliseconds(10),
                                     std::chrono::seconds(1));
}

}  // namespace

Status loss_of(const Peer& peer, int rank) {
  const Code code = peer.gone.code() == Code::protocol ? Code::protocol : Code::peer_failed;
  return fail(code, "rank {} on {} is lost: {}", rank, peer.address.host_name, peer.gone.message());
}

Clock::duration Wait::longest_sleep() const {
  return progress_.has_host() ? kSleepUnderHost : liveness_interval();
}

// Not in every pause: a host with more ranks than processors yields again, and most waits are
// short.
void Wait::drive_host() {
  if (++long_pauses_ % kPausesPerHostTurn == 0 || backoff_.wants_sleep()) progress_.drive_host();
}

void Wait::check_on_peers() {
  if (!backoff_.allows_other_work() || waited() - last_check_ < liveness_interval()) return;
  last_check_ = waited();
  const auto suspects = awaited_ == kAnyRank ? members_ : members_.subspan(awaited_, 1);
  for (Peer* peer : suspects) progress_.engine().check_on(*peer);
  // A rank that died while it wrote into a shared inbox blocks that inbox for every sender.
  if (++checks_ % kChecksPerNodeSurvey != 0) return;
  for (Peer* peer : members_) {
    if (peer->messenger == TransportId::shm) progress_.engine().check_on(*peer);
  }
}

// A rank that has ended is no failure in itself: it may have done its part. It becomes one when a
// wait needs it, and then the whole team is told, since others may be waiting for this rank.
Status Wait::failure() {
  Engine& engine = progress_.engine();
  const auto first_with = [this](auto predicate) {
    return std::find_if(members_.begin(), members_.end(), predicate);
  };
  auto lost = members_.end();
  if (engine.anyone_mourned()) lost = first_with([](const Peer* peer) { return peer->mourned; });
  if (lost == members_.end()) {
    if (awaited_ == kAnyRank) {
      lost = first_with([](const Peer* peer) { return !peer->gone.ok(); });
    } else if (!members_[awaited_]->gone.ok()) {
      lost = members_.begin() + awaited_;
    }
    if (lost == members_.end()) return {};
    engine.mourn(**lost);
    for (Peer* peer : members_) {
      if (peer->id == engine.id()) continue;
      engine.append(*peer, {.kind = MessageKind::failure_notice,
                            .argument = static_cast<std::uint64_t>((*lost)->id)});
      engine.push(*peer);
    }
  }
  return loss_of(**lost, static_cast<int>(lost - members_.begin()));
}

Status Wait::pause(EngineLock& lock, bool worked) {
  if (worked) {
    backoff_.note_activity();
  } else if (backoff_.allows_other_work()) {
    PLUMB_TRY(failure());
    // The caller checked its condition under this same hold of the lock, so no wake-up is lost.
    if (backoff_.wants_sleep()) progress_.sleep(lock, longest_sleep());
  }
  lock.unlock();
  backoff_.pause();
  if (backoff_.allows_other_work()) drive_host();
  lock.lock();
  check_on_peers();
  return {};
}

Status Wait::pause_on(SharedSignal* signal, std::uint32_t seen) {
  if (progress_.poll_if_needed()) {
    backoff_.note_activity();
    if (signal != nullptr && signal->word.load(std::memory_order_relaxed) != seen) return {};
  }
  backoff_.pause();
  if (!backoff_.allows_other_work()) return {};
  drive_host();
  const bool awake = !backoff_.wants_sleep();
  if (awake && waited() - last_check_ < liveness_interval()) return {};

  EngineLock lock = progress_.engine().lock();
  progress_.poll(lock);
  check_on_peers();
  if (signal != nullptr && signal->word.load(std::memory_order_relaxed) != seen) return {};
  PLUMB_TRY(failure());
  if (awake) return {};
  progress_.hand_over(lock);
  lock.unlock();

  if (signal == nullptr) {
    std::this_thread::sleep_for(
        std::min<Clock::duration>({waited() / 8, kLongestRetryPause, longest_sleep()}));
    return {};
  }
  signal->sleep_while(seen, longest_sleep());
  return {};
}

}  // namespace plumb::core
