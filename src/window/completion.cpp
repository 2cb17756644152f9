// Waiting for operations: flushes, and the tickets behind requests.

#include <limits>

#include "window/window_state.hpp"

namespace plumb::core {
namespace {

// A ticket's number: the operation's number in its session, then these two bits.
constexpr std::uint64_t kTicketPending = 1;
constexpr std::uint64_t kTicketFetches = 2;
constexpr int kTicketBits = 2;

}  // namespace

void Window::mark_busy(int rank) {
  Target& target = targets_[rank];
  if (target.busy_index >= 0) return;
  target.busy_index = static_cast<std::int32_t>(state_->busy_ranks.size());
  state_->busy_ranks.push_back(rank);
  busy_.store(true, std::memory_order_relaxed);
}

void Window::mark_idle_if_complete(int rank) {
  Target& target = targets_[rank];
  if (target.busy_index < 0 || target.copying || target.awaits_lock() ||
      !state_->session(rank).is_complete(target.last_operation)) {
    return;
  }
  target.short_copies = 0;
  std::vector<int>& busy = state_->busy_ranks;
  targets_[busy.back()].busy_index = target.busy_index;
  busy[std::exchange(target.busy_index, -1)] = busy.back();
  busy.pop_back();
  // Release: publishes the results to the acquire in try_flush_local_all().
  if (busy.empty()) busy_.store(false, std::memory_order_release);
}

// An operation is lost, and a program that checks only its flushes must learn of that too.
void Window::never_complete(int rank) {
  targets_[rank].last_operation = std::numeric_limits<std::uint64_t>::max();
  mark_busy(rank);
}

bool Window::is_locally_complete(int rank) {
  const Target& target = targets_[rank];
  const Session& session = state_->session(rank);
  return !target.copying && session.is_sent(target.last_operation) &&
         session.is_complete(target.last_fetch);
}

// Also true if they have failed.
bool Window::copies_are_settled(int rank, Status& failure) {
  Target& target = targets_[rank];
  if (!target.copying) return true;
  const Result<bool> settled = target.route->settle();
  if (!settled.ok())
    failure = settled.status().within(fmt::format("copying to or from rank {}", rank));
  target.copying = settled.ok() && !*settled;
  return !target.copying;
}

// Gets the rank's operations on their way.
void Window::urge(int rank, Depth depth, const Lock& lock) {
  if (targets_[rank].busy_index < 0) return;
  Peer& peer = state_->team.peer(rank);
  const bool was_stalled = peer.stalled;
  Session& session = state_->dispatcher.session(peer);
  if (depth == Depth::remote && !session.is_complete(targets_[rank].last_operation)) {
    session.request_completion();
  } else {
    state_->engine.push(peer);
  }
  if (!was_stalled && peer.stalled) state_->progress.wake_watcher(lock);
}

Status Window::finish(std::span<const int> ranks, Depth depth, Lock& lock) {
  if (ranks.size() > 1) {
    for (const int rank : ranks) urge(rank, depth, lock);
  }
  Status failure;
  for (const int rank : ranks) {
    const Target& target = targets_[rank];
    if (target.busy_index < 0) continue;
    if (epoch() == Epoch::none && target.awaits_lock()) PLUMB_TRY(take_deferred_lock(rank, lock));
    // Again, since other threads may have added operations during the earlier waits.
    urge(rank, depth, lock);
    const Session& session = state_->session(rank);
    const std::uint64_t to_send = target.last_operation;
    const std::uint64_t to_complete = depth == Depth::remote ? to_send : target.last_fetch;
    PLUMB_TRY(state_->wait_for(rank).until(lock, [&] {
      return session.is_complete(to_complete) && session.is_sent(to_send) &&
             copies_are_settled(rank, failure);
    }));
    mark_idle_if_complete(rank);
  }
  return failure.ok() ? std::exchange(state_->served.refusal, {}) : failure;
}

Status Window::finish(std::span<const int> ranks, Depth depth) {
  if (depth == Depth::remote) complete_stores();
  if (!busy_.load(std::memory_order_acquire)) return {};
  Lock lock = state_->engine.lock();
  return finish(ranks, depth, lock);
}

Status Window::finish_all(Depth depth) {
  if (depth == Depth::remote) complete_stores();
  if (!busy_.load(std::memory_order_acquire)) return {};
  Lock lock = state_->engine.lock();
  // A copy, since the list changes during the wait.
  if (state_->busy_ranks.size() != 1) return finish(std::vector(state_->busy_ranks), depth, lock);
  const int only = state_->busy_ranks.front();
  return finish({&only, 1}, depth, lock);
}

Status Window::begin_flush() {
  if (!is_passive()) return fail(Code::sync, "a flush needs a lock or lock_all epoch");
  attend_to_duties();
  return {};
}

Status Window::flush(int rank) {
  PLUMB_TRY(check_rank(rank));
  PLUMB_TRY(begin_flush());
  return finish({&rank, 1}, Depth::remote);
}

Status Window::flush_local(int rank) {
  PLUMB_TRY(check_rank(rank));
  PLUMB_TRY(begin_flush());
  return finish({&rank, 1}, Depth::local);
}

Status Window::flush_all() {
  PLUMB_TRY(begin_flush());
  return finish_all(Depth::remote);
}

Status Window::flush_local_all() {
  PLUMB_TRY(begin_flush());
  return finish_all(Depth::local);
}

Ticket Window::ticket_for(int rank, bool fetches) {
  const Lock lock = state_->engine.lock();
  urge(rank, Depth::local, lock);
  const Target& target = targets_[rank];
  const std::uint64_t number = fetches ? target.last_fetch : target.last_operation;
  const Ticket ticket{rank,
                      number << kTicketBits | (fetches ? kTicketFetches : 0) | kTicketPending};
  const bool waits =
      target.copying || fetches ? target.busy_index >= 0 : !state_->session(rank).is_sent(number);
  return waits ? ticket : Ticket();
}

// Also true if the ticket is bad or its operation has failed.
bool Window::is_redeemed(Ticket ticket, Status& failure) {
  const std::uint64_t number = ticket.number >> kTicketBits;
  const Session& session = state_->session(ticket.rank);
  if (!session.ever_had(number)) {
    failure = fail(Code::argument, "the request is not one of this window's");
    return true;
  }
  const bool fetches = (ticket.number & kTicketFetches) != 0;
  if (!(fetches ? session.is_complete(number) : session.is_sent(number)) ||
      !copies_are_settled(ticket.rank, failure)) {
    return false;
  }
  if (failure.ok() && fetches) failure = std::exchange(state_->served.refusal, {});
  return true;
}

Result<bool> Window::test(Ticket ticket) {
  if (!ticket.pending()) return true;
  PLUMB_TRY(check_rank(ticket.rank));
  const Lock lock = state_->engine.lock();
  state_->progress.poll(lock);
  Status failure;
  const bool redeemed = is_redeemed(ticket, failure);
  PLUMB_TRY(failure);
  if (!redeemed) PLUMB_TRY(check_alive(ticket.rank, lock));
  return redeemed;
}

Status Window::wait(Ticket ticket) {
  if (!ticket.pending()) return {};
  PLUMB_TRY(check_rank(ticket.rank));
  Lock lock = state_->engine.lock();
  Status failure;
  PLUMB_TRY(
      state_->wait_for(ticket.rank).until(lock, [&] { return is_redeemed(ticket, failure); }));
  return failure;
}

// For calls that test: a loop of them is a wait, and must also end if the rank does.
Status Window::check_alive(int rank, const Lock& lock) {
  return state_->probe_timer.require(state_->team.failures(), rank, lock);
}

}  // namespace plumb::core
