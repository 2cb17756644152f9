#include "engine/failure_detector.hpp"

#include <sched.h>

#include <algorithm>

#include "base/settings.hpp"

namespace plumb::core {
namespace {

// A peer may be stopped, or computing without an agent.
constexpr std::chrono::milliseconds kLongestWaitForAnswers{1000};
constexpr std::chrono::milliseconds kTestProbeInterval{250};

Status loss_of(const Peer& peer, int rank) {
  const Code code = peer.gone.code() == Code::protocol ? Code::protocol : Code::peer_failed;
  return fail(code, "rank {} on {} is lost: {}", rank, peer.address.host_name, peer.gone.message());
}

}  // namespace

Clock::duration FailureDetector::interval() {
  return std::clamp<Clock::duration>(settings()->timeout / 8, std::chrono::milliseconds(10),
                                     std::chrono::seconds(1));
}

Status FailureDetector::require(int rank, const EngineLock& lock) {
  PLUMB_TRY(check(lock));
  const auto needed = rank == kAnyRank ? members_ : members_.subspan(rank, 1);
  const auto ended =
      std::find_if(needed.begin(), needed.end(), [](const Peer* peer) { return !peer->gone.ok(); });
  if (ended == needed.end()) return {};
  // It may have left because of another rank, and have said so.
  progress_.engine().take_last_words(**ended);
  progress_.engine().note_failure(**ended);
  progress_.notify(lock);
  return check(lock);
}

Status FailureDetector::blame(int rank, const Status& why, const EngineLock& lock) {
  progress_.engine().give_up_on(*members_[rank], why);
  return require(rank, lock);
}

void FailureDetector::probe(int rank, const EngineLock& /*lock*/) {
  for (Peer* peer : rank == kAnyRank ? members_ : members_.subspan(rank, 1)) {
    progress_.engine().check_on(*peer);
  }
}

void FailureDetector::probe_neighbours(const EngineLock& /*lock*/) {
  Engine& engine = progress_.engine();
  for (Peer* peer : members_) {
    if (engine.abilities(peer->messenger).sees_liveness) engine.check_on(*peer);
  }
}

Status FailureDetector::report_first_failure(const EngineLock& lock) {
  const auto failed = progress_.engine().failed_peers();
  const auto first =
      std::find_first_of(failed.begin(), failed.end(), members_.begin(), members_.end());
  if (first == failed.end()) return {};
  Peer& peer = **first;
  if (!std::exchange(peer.failure_passed_on, true)) send_notices(peer, lock);
  const auto rank = std::find(members_.begin(), members_.end(), &peer) - members_.begin();
  return loss_of(peer, static_cast<int>(rank));
}

// Waits until every member would hear of `failed` before it could see this process end, since the
// program is likely to exit on the error.
void FailureDetector::send_notices(const Peer& failed, const EngineLock& lock) {
  Engine& engine = progress_.engine();
  const auto deadline = Clock::now() + std::min(settings()->timeout, kLongestWaitForAnswers);
  const auto poll_until = [&](auto done) {
    while (!done() && Clock::now() < deadline) {
      if (!progress_.poll(lock)) ::sched_yield();
    }
  };
  // The others can read the failure that this process has posted.
  const auto needs_notice = [&](const Peer* peer) {
    return peer->gone.ok() && !engine.abilities(peer->messenger).sees_liveness;
  };

  std::vector<Peer*> receivers = engine.connected_peers();
  bool relies_on_finder = false;
  for (Peer* peer : members_) {
    if (!peer->messenger || peer->is_connected()) continue;
    if (!failed.failure_is_hearsay) receivers.push_back(peer);
    relies_on_finder |= failed.failure_is_hearsay && needs_notice(peer);
  }
  for (Peer* peer : receivers) {
    engine.send_failure_notice(*peer, failed,
                               needs_notice(peer) ? NoticeKind::answer_wanted : NoticeKind::plain);
  }
  poll_until([&] {
    return std::none_of(receivers.begin(), receivers.end(), [](const Peer* peer) {
      return peer->gone.ok() && peer->unanswered_notices > 0;
    });
  });
  if (!failed.failure_is_hearsay) {
    for (Peer* peer : receivers) engine.send_failure_notice(*peer, failed, NoticeKind::team_knows);
  }
  progress_.poll(lock);
  poll_until(
      [&] { return !engine.has_output() && (!relies_on_finder || failed.team_knows_of_failure); });
}

Status ProbeTimer::require(FailureDetector detector, int rank, const EngineLock& lock) {
  PLUMB_TRY(detector.require(rank, lock));
  const Clock::time_point now = Clock::now();
  if (now - last_probe_ < kTestProbeInterval) return {};
  last_probe_ = now;
  detector.probe(rank, lock);
  detector.probe_neighbours(lock);
  return {};
}

}  // namespace plumb::core
