#include "window/sync/active_sync.hpp"

#include <algorithm>

#include "team/meeting.hpp"
#include "window/shared/memory_fence.hpp"

namespace plumb::core {

Status ActiveSync::await_count(SharedSignal& signal, std::uint32_t goal, int rank) {
  Meeting meeting(team_.engine(), team_.roster(), team_.context(), rank);
  return team_.wait_for(rank, &meeting).until(signal, [goal](std::uint32_t count) {
    return static_cast<std::int32_t>(count - goal) >= 0;
  });
}

// Like Team::agree, but a node's ranks meet at a counter in their block while all is well.
Status ActiveSync::barrier(const Status& mine) {
  const bool on_one_node = block_.has_every_rank();
  if (!on_one_node && team_.roster().leaders().size() == team_.size()) return team_.agree(mine);
  NodeBarrier& shared = block_.barrier();

  local_.publish_own_accesses();
  const std::uint32_t number = ++barriers_;
  const std::uint32_t goal = number * static_cast<std::uint32_t>(block_.members().size());
  const int leader = block_.members().front().rank;
  // Relaxed: the arrival below publishes it, or the departure.
  std::atomic<std::uint32_t>& failed = shared.failed[number % 2];
  if (!mine.ok()) failed.store(number, std::memory_order_relaxed);
  Counters::mine().count(Event::rounds);
  if (shared.arrivals.word.fetch_add(1) + 1 == goal) {
    shared.arrivals.wake_sleepers();
  } else if (on_one_node || leader == team_.rank()) {
    PLUMB_TRY(await_count(shared.arrivals, goal, FailureDetector::kAnyRank));
  }
  if (!on_one_node) {
    PLUMB_TRY(leader == team_.rank() ? meet_other_nodes(number)
                                     : await_count(shared.departures, number, leader));
  }
  local_.see_served_updates();
  return failed.load(std::memory_order_relaxed) == number ? team_.agree(mine) : Status();
}

// For the leader, once its node has arrived.
Status ActiveSync::meet_other_nodes(std::uint32_t number) {
  NodeBarrier& shared = block_.barrier();
  std::atomic<std::uint32_t>& failed = shared.failed[number % 2];
  const Status refused =
      team_.agree_among_leaders(failed.load(std::memory_order_relaxed) == number
                                    ? fail(Code::sync, "a rank refuses the fence")
                                    : Status());
  if (!refused.ok() && refused.code() != Code::sync) return refused;
  if (!refused.ok()) failed.store(number, std::memory_order_relaxed);
  shared.departures.increment();
  return {};
}

Status ActiveSync::fence(Assertions assertions) {
  const Status allowed = epochs_.check_none("fence", Violation::overlapping_epochs, true);
  complete_stores();
  // A refused operation is its origin's error alone, and the epoch ends all the same.
  Status finished;
  if (allowed.ok() && !completion_.is_idle()) {
    EngineLock lock = team_.engine().lock();
    finished = completion_.finish_all(Depth::remote, lock);
  }
  if (finished.code() == Code::peer_failed) return finished;
  PLUMB_TRY(barrier(allowed));
  if (epochs_.access() != Epoch::lock_all) {
    epochs_.end_access(assertions.no_succeed ? Epoch::none : Epoch::after_fence);
  }
  return finished;
}

Status ActiveSync::check_group(std::span<const int> ranks) const {
  for (const int rank : ranks) PLUMB_TRY(targets_.check(rank));
  if (ranks.size() < 2) return {};
  std::vector<int> sorted(ranks.begin(), ranks.end());
  std::sort(sorted.begin(), sorted.end());
  const auto twice = std::adjacent_find(sorted.begin(), sorted.end());
  if (twice == sorted.end()) return {};
  return fail(Code::rank, "rank {} is in the group twice", *twice);
}

// Ahead of an epoch, whose notices could no longer be refused.
Status ActiveSync::connect_to(std::span<const int> ranks) {
  for (const int rank : ranks) {
    if (targets_[rank].control != nullptr) continue;
    EngineLock lock = team_.engine().lock();
    PLUMB_TRY(routes_.connect(rank, lock));
  }
  return {};
}

// A notice by message follows, in its stream, all the messages to that rank so far.
void ActiveSync::notify(int rank, MessageKind kind, bool by_message) {
  if (Control* control = targets_[rank].control; control != nullptr && !by_message) {
    PeerWords& words = control->peer_words()[own_index_];
    (kind == MessageKind::post ? words.posts : words.completions).increment();
    return;
  }
  const EngineLock lock = team_.engine().lock();
  if (!std::exchange(targets_[rank].notified, true)) notified_ranks_.push_back(rank);
  routes_.tell(rank, {.kind = kind, .argument = static_cast<std::uint64_t>(team_.rank())}, lock);
}

Status ActiveSync::deliver_notices() {
  EngineLock lock = team_.engine().lock();
  std::vector<std::pair<int, std::shared_ptr<const Answer>>> answers;
  for (const int rank : std::exchange(notified_ranks_, {})) {
    targets_[rank].notified = false;
    answers.emplace_back(rank,
                         routes_.ask(rank, {.kind = MessageKind::sync, .flags = kAcknowledge}));
  }
  for (const auto& [rank, answer] : answers) PLUMB_TRY(routes_.await(rank, *answer, lock));
  return {};
}

Status ActiveSync::post(std::span<const int> origins, Assertions assertions) {
  PLUMB_TRY(check_group(origins));
  if (epochs_.is_exposed() ||
      (epochs_.access() == Epoch::fence && !epochs_.tolerates(Violation::overlapping_epochs))) {
    return fail(Code::sync, "post while an exposure epoch is open; call {} first",
                epochs_.is_exposed() ? "wait" : "fence");
  }
  PLUMB_TRY(connect_to(origins));
  local_.publish_own_accesses();
  posted_ranks_.assign(origins.begin(), origins.end());
  epochs_.begin_exposure();
  if (assertions.no_check) return {};
  for (const int rank : origins) notify(rank, MessageKind::post, false);
  return {};
}

Status ActiveSync::start(std::span<const int> targets, Assertions assertions) {
  PLUMB_TRY(check_group(targets));
  if (epochs_.is_passive() || epochs_.access() > Epoch::after_fence) {
    PLUMB_TRY(epochs_.check_none(
        "start", epochs_.is_started() ? Violation::repeated_start : Violation::overlapping_epochs));
  }
  PLUMB_TRY(connect_to(targets));
  started_ranks_.reserve(started_ranks_.size() + targets.size());
  KnownGoal posts_of_all([&] {
    std::vector<int> late(targets.begin(), targets.end());
    std::erase_if(late, [this](int rank) {
      return targets_[rank].started ||
             targets_.words(rank).posts.word.load() != targets_[rank].posts_used;
    });
    return ranks_text(late) + " to post";
  });
  for (const int rank : targets) {
    if (assertions.no_check || targets_[rank].started) continue;
    const std::uint32_t used = targets_[rank].posts_used;
    PLUMB_TRY(team_.wait_for(rank, &posts_of_all)
                  .until(targets_.words(rank).posts,
                         [used](std::uint32_t posts) { return posts != used; }));
  }
  for (const int rank : targets) {
    Target& target = targets_[rank];
    if (std::exchange(target.started, true)) continue;
    if (!assertions.no_check) ++target.posts_used;
    target.open.store(true, std::memory_order_relaxed);
    started_ranks_.push_back(rank);
  }
  epochs_.begin_start();
  return {};
}

// Returns whether messages to the rank are still on their way. The notice can follow them, so only
// a refusal is worth a round trip.
bool ActiveSync::finish_access(int rank, bool must_finish, Status& status) {
  if (completion_.is_idle()) return false;
  EngineLock lock = team_.engine().lock();
  Route* const route = routes_.find(rank);
  if (!Completion::is_busy(route)) return false;
  status.keep_first(must_finish ? completion_.finish(route, Depth::remote, lock)
                                : completion_.make_way(*route, lock));
  return completion_.hand_off(*route);
}

Status ActiveSync::complete(bool dynamic) {
  if (!epochs_.is_started()) {
    if (epochs_.tolerates(Violation::complete_without_start)) return {};
    return fail(Code::sync, "complete without start");
  }
  epochs_.end_start();
  // The calls of an epoch that stays open must still find these operations complete.
  const bool overlapped = epochs_.is_passive() || epochs_.is_open_to_all();
  Status status;
  for (const int rank : started_ranks_) {
    Target& target = targets_[rank];
    const bool locked = epochs_.access() != Epoch::lock_all &&
                        targets_.words(rank).lock_state.load() != LockState::none;
    target.started = false;
    target.open.store(locked, std::memory_order_relaxed);
    notify(rank, MessageKind::complete,
           finish_access(rank, overlapped || (dynamic && target.control == nullptr), status));
  }
  started_ranks_.clear();
  return status;
}

void ActiveSync::end_exposure() {
  for (const int rank : posted_ranks_) ++targets_[rank].completions_used;
  epochs_.end_exposure();
  local_.see_served_updates();
}

Status ActiveSync::wait() {
  if (!epochs_.is_exposed()) return fail(Code::sync, "wait without post");
  KnownGoal completions_of_all([this] {
    std::vector<int> late = posted_ranks_;
    std::erase_if(late, [this](int rank) {
      return targets_.words(rank).completions.word.load() != targets_[rank].completions_used;
    });
    return ranks_text(late) + " to complete";
  });
  for (const int rank : posted_ranks_) {
    const std::uint32_t used = targets_[rank].completions_used;
    PLUMB_TRY(team_.wait_for(rank, &completions_of_all)
                  .until(targets_.words(rank).completions,
                         [used](std::uint32_t count) { return count != used; }));
  }
  end_exposure();
  return {};
}

Result<bool> ActiveSync::test() {
  if (!epochs_.is_exposed()) return fail(Code::sync, "test without post");
  PLUMB_TRY(poller_.poll());
  EngineLock lock = team_.engine().lock();
  team_.progress().poll(lock);
  for (const int rank : posted_ranks_) {
    if (targets_.words(rank).completions.word.load() != targets_[rank].completions_used) continue;
    PLUMB_TRY(probe_timer_.require(team_.failures(), rank, lock));
    return false;
  }
  lock.unlock();
  end_exposure();
  return true;
}

}  // namespace plumb::core
