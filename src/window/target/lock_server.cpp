#include "window/target/lock_server.hpp"

#include <algorithm>

namespace plumb::core {

LockWord::Verdict LockServer::lock(ServedWindow& window, Peer& origin, bool exclusive) {
  const LockWord::Verdict verdict =
      window.locks.try_acquire(window.control->lock, origin, exclusive);
  if (verdict == LockWord::Verdict::granted) return verdict;
  window.locks.enqueue(origin, exclusive);
  if (std::find(contended_.begin(), contended_.end(), &window) == contended_.end()) {
    contended_.push_back(&window);
  }
  return verdict;
}

// The next waiter gets it at once, ahead of a newcomer whose request has come in the same poll.
void LockServer::unlock(ServedWindow& window, Peer& origin, bool exclusive) {
  window.locks.release(window.control->lock, origin, exclusive);
  grant(window);
}

bool LockServer::grant(ServedWindow& window) {
  bool granted = false;
  while (const auto next = window.locks.grant_next(window.control->lock)) {
    engine_.append(*next->origin, {.kind = MessageKind::lock_granted,
                                   .flags = next->exclusive ? kExclusive : std::uint8_t{0},
                                   .context = window.context});
    granted = true;
  }
  return granted;
}

void LockServer::watch_holders(const ServedWindow& window, Peer& origin) {
  watches_.push_back({&window, &origin});
}

Peer* LockServer::find_lost_holder(const ServedWindow& window) {
  const auto holders = [&] {
    std::vector<Peer*> all(window.locks.holders().begin(), window.locks.holders().end());
    for (const int rank : window.block->holders_of(window.rank)) {
      all.push_back(&engine_.peer(window.members->process(rank)));
    }
    return all;
  };
  for (Peer* holder : holders()) engine_.check_on(*holder);
  // Anew, since one may have let go before it ended.
  for (Peer* holder : holders()) {
    if (!holder->gone.ok()) return holder;
  }
  return nullptr;
}

void LockServer::answer_watches() {
  for (const auto [window, origin] : std::exchange(watches_, {})) {
    Peer* const lost = find_lost_holder(*window);
    if (lost == nullptr) continue;
    engine_.note_failure(*lost);
    // The holder may only have left because of another.
    for (const Peer* failed : engine_.failed_peers()) engine_.send_failure_notice(*origin, *failed);
  }
}

void LockServer::forget(const ServedWindow& window) {
  std::erase(contended_, &window);
  std::erase_if(watches_, [&window](const Watch& watch) { return watch.window == &window; });
}

[[gnu::noinline]] bool LockServer::attend() {
  bool worked = !watches_.empty();
  answer_watches();
  for (ServedWindow* window : contended_) {
    worked |= grant(*window);
    if (const auto when = window->locks.next_look(window->control->lock)) engine_.poll_by(*when);
  }
  std::erase_if(contended_, [](const ServedWindow* each) { return !each->locks.has_waiters(); });
  return worked;
}

}  // namespace plumb::core
