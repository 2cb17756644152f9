// Fence, and post/start/complete/wait.

#include "window/window_state.hpp"

namespace plumb::core {

// Like Team::agree, but through shared memory if the window is on one node and all is well.
Status Window::barrier(const Status& mine) {
  NodeBarrier* const shared = state_->node_barrier;
  if (shared == nullptr) return state_->team.agree(mine);

  const std::uint32_t number = ++state_->barriers;
  const std::uint32_t goal = number * size_;
  // Relaxed: the arrival below publishes it.
  std::atomic<std::uint32_t>& failed = shared->failed[number % 2];
  if (!mine.ok()) failed.store(number, std::memory_order_relaxed);
  Counters::mine().count(Event::rounds);
  if (shared->arrivals.word.fetch_add(1) + 1 == goal) {
    shared->arrivals.wake_sleepers();
  } else {
    PLUMB_TRY(state_->wait_for(Wait::kAnyRank).until(shared->arrivals, [goal](std::uint32_t count) {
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

// Each notice follows, in its stream, all the messages to that rank so far.
Status Window::notify(std::span<const int> ranks, MessageKind kind, const Lock& lock) {
  bool stalled = false;
  for (const int rank : ranks) {
    if (rank == rank_) {
      ServedWindow::Notices& own = state_->served.notices[rank];
      ++(kind == MessageKind::post ? own.posts : own.completions);
      state_->progress.notify(lock);
      continue;
    }
    Peer& peer = state_->team.peer(rank);
    state_->engine.append(
        peer, {.kind = kind, .context = context_, .argument = static_cast<std::uint64_t>(rank_)});
    state_->engine.push(peer);
    stalled |= peer.stalled;
  }
  if (!stalled) return {};
  state_->progress.rouse_watcher(lock);
  return state_->progress.start_agent(lock);  // These calls must not wait for the peer.
}

Status Window::post(std::span<const int> origins, Assertions assertions) {
  PLUMB_TRY(check_group(origins));
  if (epoch() == Epoch::fence || state_->exposed.load(std::memory_order_relaxed)) {
    return fail(Code::sync, "post while an exposure epoch is open; call {} first",
                epoch() == Epoch::fence ? "fence" : "wait");
  }
  const Lock lock = state_->progress.lock();
  state_->posted_ranks.assign(origins.begin(), origins.end());
  state_->exposed.store(true, std::memory_order_relaxed);
  Epoch after_fence = Epoch::after_fence;
  if (epoch() == after_fence) epoch_.compare_exchange_strong(after_fence, Epoch::none);
  return assertions.no_check ? Status() : notify(origins, MessageKind::post, lock);
}

Status Window::start(std::span<const int> targets, Assertions assertions) {
  PLUMB_TRY(check_group(targets));
  if (is_passive() || epoch() > Epoch::after_fence) return check_no_epoch("start", false);
  if (!assertions.no_check) {
    Lock lock = state_->progress.lock();
    for (const int rank : targets) {
      const std::uint32_t& posts = state_->served.notices[rank].posts;
      PLUMB_TRY(state_->wait_for(rank).until(lock, [&] { return posts > 0; }));
    }
    for (const int rank : targets) --state_->served.notices[rank].posts;
  }
  state_->started_ranks.assign(targets.begin(), targets.end());
  for (const int rank : targets) targets_[rank].open.store(true, std::memory_order_relaxed);
  epoch_.store(Epoch::started, std::memory_order_relaxed);
  return {};
}

Status Window::complete() {
  if (epoch() != Epoch::started) return fail(Code::sync, "complete without start");
  const std::vector<int>& ranks = state_->started_ranks;
  for (const int rank : ranks) targets_[rank].open.store(false, std::memory_order_relaxed);
  epoch_.store(Epoch::none, std::memory_order_relaxed);

  Lock lock = state_->progress.lock();
  Status status;
  for (const int rank : ranks) {
    Target& target = targets_[rank];
    if (target.busy_index < 0) continue;
    // The notice follows the data, so only a refusal, which a dynamic window may send, is worth a
    // round trip.
    const bool may_refuse = flavor_ == Flavor::dynamic && target.control == nullptr;
    if (may_refuse || !is_locally_complete(rank)) {
      status.keep_first(finish({&rank, 1}, may_refuse ? Depth::remote : Depth::local, lock));
    }
    target.last_operation = 0;
    mark_idle_if_complete(rank);
  }
  PLUMB_TRY(notify(ranks, MessageKind::complete, lock));
  return status;
}

void Window::end_exposure(const Lock& /*lock*/) {
  for (const int rank : state_->posted_ranks) --state_->served.notices[rank].completions;
  state_->exposed.store(false, std::memory_order_relaxed);
}

Status Window::wait_exposure() {
  if (!state_->exposed.load(std::memory_order_relaxed))
    return fail(Code::sync, "wait without post");
  Lock lock = state_->progress.lock();
  for (const int rank : state_->posted_ranks) {
    const std::uint32_t& completions = state_->served.notices[rank].completions;
    PLUMB_TRY(state_->wait_for(rank).until(lock, [&] { return completions > 0; }));
  }
  end_exposure(lock);
  return {};
}

Result<bool> Window::test_exposure() {
  if (!state_->exposed.load(std::memory_order_relaxed))
    return fail(Code::sync, "test without post");
  attend_to_duties();
  const Lock lock = state_->progress.lock();
  state_->progress.poll(lock);
  for (const int rank : state_->posted_ranks) {
    if (state_->served.notices[rank].completions > 0) continue;
    PLUMB_TRY(check_alive(rank, lock));
    return false;
  }
  end_exposure(lock);
  return true;
}

}  // namespace plumb::core
