// Fence, and post/start/complete/wait.

#include "window/window_state.hpp"

namespace plumb::core {

// Like Team::agree, but through shared memory if the window is on one node and all is well.
Status Window::barrier(const Status& mine) {
  NodeBarrier* const shared = state_->node_barrier;
  if (shared == nullptr) return state_->team.agree(mine);

  publish_own_accesses();
  const std::uint32_t number = ++state_->barriers;
  const std::uint32_t goal = number * size_;
  // Relaxed: the arrival below publishes it.
  std::atomic<std::uint32_t>& failed = shared->failed[number % 2];
  if (!mine.ok()) failed.store(number, std::memory_order_relaxed);
  Counters::mine().count(Event::rounds);
  if (shared->arrivals.word.fetch_add(1) + 1 == goal) {
    shared->arrivals.wake_sleepers();
  } else {
    PLUMB_TRY(state_->wait_for(FailureDetector::kAnyRank)
                  .until(shared->arrivals, [goal](std::uint32_t count) {
                    return static_cast<std::int32_t>(count - goal) >= 0;
                  }));
  }
  see_served_updates();
  return failed.load(std::memory_order_relaxed) == number ? state_->team.agree(mine) : Status();
}

Status Window::fence(Assertions assertions) {
  const Status allowed = check_no_epoch("fence", true);
  // A refused operation is its origin's error alone, and the epoch ends all the same.
  Status finished = allowed.ok() ? finish_all(Depth::remote) : Status();
  if (finished.code() == Code::peer_failed) return finished;
  PLUMB_TRY(barrier(allowed));
  epoch_.store(assertions.no_succeed ? Epoch::none : Epoch::after_fence, std::memory_order_relaxed);
  return finished;
}

Status Window::check_group(std::span<const int> ranks) const {
  for (const int rank : ranks) PLUMB_TRY(check_rank(rank));
  if (ranks.size() < 2) return {};
  std::vector<int> sorted(ranks.begin(), ranks.end());
  std::sort(sorted.begin(), sorted.end());
  const auto twice = std::adjacent_find(sorted.begin(), sorted.end());
  if (twice == sorted.end()) return {};
  return fail(Code::rank, "rank {} is in the group twice", *twice);
}

// A notice by message follows, in its stream, all the messages to that rank so far.
void Window::notify(int rank, MessageKind kind, bool by_message) {
  if (Control* control = targets_[rank].control; control != nullptr && !by_message) {
    Notices& notices = control->notices()[rank_];
    (kind == MessageKind::post ? notices.posts : notices.completions).increment();
    return;
  }
  const Lock lock = state_->engine.lock();
  Peer& peer = state_->team.peer(rank);
  state_->engine.append(
      peer, {.kind = kind, .context = context_, .argument = static_cast<std::uint64_t>(rank_)});
  state_->engine.push(peer);
  if (peer.stalled) state_->progress.wake_watcher(lock);
}

Status Window::post(std::span<const int> origins, Assertions assertions) {
  PLUMB_TRY(check_group(origins));
  if (epoch() == Epoch::fence || state_->exposed.load(std::memory_order_relaxed)) {
    return fail(Code::sync, "post while an exposure epoch is open; call {} first",
                epoch() == Epoch::fence ? "fence" : "wait");
  }
  publish_own_accesses();
  state_->posted_ranks.assign(origins.begin(), origins.end());
  state_->exposed.store(true, std::memory_order_relaxed);
  Epoch after_fence = Epoch::after_fence;
  if (epoch() == after_fence) epoch_.compare_exchange_strong(after_fence, Epoch::none);
  if (assertions.no_check) return {};
  for (const int rank : origins) notify(rank, MessageKind::post, false);
  return {};
}

Status Window::start(std::span<const int> targets, Assertions assertions) {
  PLUMB_TRY(check_group(targets));
  if (is_passive() || epoch() > Epoch::after_fence) return check_no_epoch("start", false);
  state_->started_ranks.assign(targets.begin(), targets.end());
  if (!assertions.no_check) {
    for (const int rank : targets) {
      const std::uint32_t used = targets_[rank].posts_used;
      PLUMB_TRY(
          state_->wait_for(rank).until(state_->served.notices[rank].posts,
                                       [used](std::uint32_t posts) { return posts != used; }));
    }
    for (const int rank : targets) ++targets_[rank].posts_used;
  }
  for (const int rank : targets) targets_[rank].open.store(true, std::memory_order_relaxed);
  epoch_.store(Epoch::started, std::memory_order_relaxed);
  return {};
}

// Returns whether messages to the rank are still on their way. The notice can follow them, so only
// a refusal, which a dynamic window may send, is worth a round trip.
bool Window::finish_access(int rank, Status& status) {
  if (!busy_.load(std::memory_order_acquire)) return false;
  Lock lock = state_->engine.lock();
  Target& target = targets_[rank];
  if (target.busy_index < 0) return false;
  const bool may_refuse = flavor_ == Flavor::dynamic && target.control == nullptr;
  if (may_refuse || !is_locally_complete(rank)) {
    status.keep_first(finish({&rank, 1}, may_refuse ? Depth::remote : Depth::local, lock));
  }
  const bool under_way = !state_->session(rank).is_complete(target.last_operation);
  target.last_operation = 0;
  mark_idle_if_complete(rank);
  return under_way;
}

Status Window::complete() {
  if (epoch() != Epoch::started) return fail(Code::sync, "complete without start");
  epoch_.store(Epoch::none, std::memory_order_relaxed);
  Status status;
  for (const int rank : state_->started_ranks) {
    targets_[rank].open.store(false, std::memory_order_relaxed);
    notify(rank, MessageKind::complete, finish_access(rank, status));
  }
  return status;
}

void Window::end_exposure() {
  for (const int rank : state_->posted_ranks) ++targets_[rank].completions_used;
  state_->exposed.store(false, std::memory_order_relaxed);
  see_served_updates();
}

Status Window::wait_exposure() {
  if (!state_->exposed.load(std::memory_order_relaxed))
    return fail(Code::sync, "wait without post");
  for (const int rank : state_->posted_ranks) {
    const std::uint32_t used = targets_[rank].completions_used;
    PLUMB_TRY(state_->wait_for(rank).until(state_->served.notices[rank].completions,
                                           [used](std::uint32_t count) { return count != used; }));
  }
  end_exposure();
  return {};
}

Result<bool> Window::test_exposure() {
  if (!state_->exposed.load(std::memory_order_relaxed))
    return fail(Code::sync, "test without post");
  attend_to_duties();
  Lock lock = state_->engine.lock();
  state_->progress.poll(lock);
  for (const int rank : state_->posted_ranks) {
    const FutexWord& completions = state_->served.notices[rank].completions.word;
    if (completions.load() != targets_[rank].completions_used) continue;
    PLUMB_TRY(check_alive(rank, lock));
    return false;
  }
  lock.unlock();
  end_exposure();
  return true;
}

}  // namespace plumb::core
