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
  Engine& engine = progress_.engine();
  const auto gone = engine.gone_peers();
  const auto found = std::find_if(gone.begin(), gone.end(), [&](const Peer* each) {
    return rank == kAnyRank ? team_.rank_of(each->id).has_value() : each->id == team_.process(rank);
  });
  if (found == gone.end()) return {};
  Peer& ended = **found;
  // It may have left because of another rank, and have said so.
  engine.take_last_words(ended);
  engine.note_failure(ended);
  progress_.notify(lock);
  return check(lock);
}

Status FailureDetector::blame(int rank, const Status& why, const EngineLock& lock) {
  progress_.engine().give_up_on(peer(rank), why);
  return require(rank, lock);
}

void FailureDetector::probe(int rank, const EngineLock& /*lock*/) {
  Engine& engine = progress_.engine();
  if (rank != kAnyRank) return engine.check_on(peer(rank));
  const RankList& neighbours = team_.neighbours();
  for (int place = 0; place < neighbours.size(); ++place) engine.check_on(peer(neighbours[place]));
  for (Peer* contact : engine.peers_in_touch()) {
    if (!contact->same_node && team_.rank_of(contact->id)) engine.check_on(*contact);
  }
}

std::vector<Peer*> FailureDetector::watched_neighbours() const {
  std::vector<Peer*> watched;
  for (int place = 0; place < team_.neighbours().size(); ++place) {
    const int rank = team_.neighbours()[place];
    if (progress_.engine().abilities(team_.links(rank).messenger()).sees_liveness) {
      watched.push_back(&peer(rank));
    }
  }
  return watched;
}

void FailureDetector::probe_neighbours(const EngineLock& /*lock*/) {
  for (Peer* neighbour : watched_neighbours()) progress_.engine().check_on(*neighbour);
}

Status FailureDetector::report_first_failure(const EngineLock& lock) {
  for (Peer* failed : progress_.engine().failed_peers()) {
    const std::optional<int> rank = team_.rank_of(failed->id);
    if (!rank) continue;
    if (!std::exchange(failed->failure_passed_on, true)) send_notices(*failed, lock);
    return loss_of(*failed, *rank);
  }
  return {};
}

// Whether some member is neither in touch with this process nor able to read what it has posted.
bool FailureDetector::has_strangers(std::span<Peer* const> in_touch) const {
  const auto distant = std::count_if(in_touch.begin(), in_touch.end(), [this](const Peer* each) {
    return !progress_.engine().abilities(each->messenger).sees_liveness && team_.rank_of(each->id);
  });
  return 1 + std::ssize(watched_neighbours()) + distant < team_.size();
}

// Waits until every member would hear of `failed` before it could see this process end, since the
// program is likely to exit on the error.
void FailureDetector::send_notices(const Peer& failed, const EngineLock& lock) {
  Engine& engine = progress_.engine();
  NoticeTree& tree = engine.notice_tree();
  const Clock::time_point start = Clock::now();
  const Clock::duration patience = std::min(settings()->timeout, kLongestWaitForAnswers);
  const auto poll_until = [&](Clock::duration limit, auto done) {
    while (!done() && Clock::now() - start < limit) {
      if (!progress_.poll(lock)) ::sched_yield();
    }
  };

  const bool is_finder = !failed.failure_is_hearsay;
  std::vector<Peer*> receivers = engine.peers_in_touch();
  const bool needs_tree = has_strangers(receivers);
  for (Peer* neighbour : is_finder ? watched_neighbours() : std::vector<Peer*>()) {
    if (!neighbour->is_connected()) receivers.push_back(neighbour);
  }
  for (Peer* receiver : receivers) {
    // A neighbour can read the failure that this process has posted.
    const bool can_read = engine.abilities(receiver->messenger).sees_liveness;
    engine.send_failure_notice(*receiver, failed,
                               can_read ? NoticeKind::plain : NoticeKind::answer_wanted);
  }
  if (is_finder && needs_tree) {
    tree.start(team_.shared_from_this(), failed);
    poll_until(patience / 2, [&] { return tree.has_answers_about(failed); });
    tree.bypass_silent_heads(failed);
  }
  poll_until(patience, [&] {
    return tree.has_answers_about(failed) &&
           std::none_of(receivers.begin(), receivers.end(), [](const Peer* receiver) {
             return receiver->gone.ok() && receiver->unanswered_notices > 0;
           });
  });
  if (is_finder) {
    for (Peer* each : receivers) engine.send_failure_notice(*each, failed, NoticeKind::team_knows);
    tree.team_knows(failed);
  }
  progress_.poll(lock);
  poll_until(patience, [&] {
    return !engine.has_output() && (is_finder || !needs_tree || failed.team_knows_of_failure);
  });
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
