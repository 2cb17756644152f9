#include "window/origin/messaged_route.hpp"

namespace plumb::core {

MessagedRoute::MessagedRoute(const Team& team, int rank, Session& session, SignalCounters* signals)
    : Route(rank), team_(team), peer_(team.peer(rank)), session_(session), signals_(signals) {
  session_.open_window(team_.context(), refusal_);
}

MessagedRoute::~MessagedRoute() { session_.close_window(team_.context()); }

Status MessagedRoute::carry(Access& access, EngineLock& lock) {
  if (access.bytes == 0) return raise(access.signal, lock);
  PLUMB_TRY(send(access, lock));
  if (access.has_request || access.signal) push(lock);
  Counters::mine().count(counted_as(access.verb), peer_.message_carrier());
  return {};
}

Status MessagedRoute::raise(const Signal& signal, EngineLock& lock) {
  if (signals_ != nullptr && session_.is_complete(std::max(last_operation_, handed_off_))) {
    PLUMB_TRY(check_usable(lock));
    signals_->raise(signal);
    return {};
  }
  PLUMB_TRY(send({.signal = signal}, lock));
  push(lock);
  return {};
}

bool MessagedRoute::try_send(const ShortRecord& record, const EngineLock& lock) {
  if (!failure_.ok() || !session_.can_send_now()) return false;
  const bool was_stalled = peer_.stalled;
  last_operation_ = session_.submit(record);
  if (record.result != nullptr) last_fetch_ = last_operation_;
  if (!was_stalled && peer_.stalled) team_.progress().wake_watcher(lock);
  Counters::mine().count(counted_as(record.verb()), peer_.message_carrier());
  return true;
}

Status MessagedRoute::send(const Access& access, EngineLock& lock) {
  if (!session_.has_space()) [[unlikely]] {
    PLUMB_TRY(team_.wait_for(rank()).until(lock, [this] { return session_.has_space(); }));
  }
  PLUMB_TRY(check_usable(lock));
  const bool had_queue = session_.has_queue();
  const bool was_stalled = peer_.stalled;
  last_operation_ = session_.submit(access, team_.context());
  if (access.fetches()) last_fetch_ = last_operation_;
  if ((!had_queue && session_.has_queue()) || (!was_stalled && peer_.stalled)) {
    team_.progress().wake_watcher(lock);
  }
  return {};
}

void MessagedRoute::push(const EngineLock& lock) {
  const bool was_stalled = peer_.stalled;
  team_.engine().push(peer_);
  if (!was_stalled && peer_.stalled) team_.progress().wake_watcher(lock);
}

Mark MessagedRoute::mark(Depth depth) const {
  return {.sent = last_operation_,
          .answered = depth == Depth::remote ? last_operation_ : last_fetch_};
}

bool MessagedRoute::ever_had(const Mark& mark) const { return session_.ever_had(mark.sent); }

void MessagedRoute::request_completion(const Mark& mark, const EngineLock& lock) {
  if (mark.answered > last_fetch_) session_.request_answer(mark.answered);
  push(lock);
}

Result<bool> MessagedRoute::has_reached(const Mark& mark) {
  PLUMB_TRY(failure_);
  return session_.is_complete(mark.answered) && session_.is_sent(mark.sent);
}

bool MessagedRoute::try_retire() {
  return session_.is_complete(last_operation_) && refusal_.ok() && failure_.ok();
}

bool MessagedRoute::hand_off() {
  last_fetch_ = 0;
  handed_off_ = std::max(handed_off_, last_operation_);
  return !session_.is_complete(std::exchange(last_operation_, 0));
}

void MessagedRoute::abandon(const Status& why, EngineLock& /*lock*/) {
  failure_.keep_first(why);
  session_.cancel(team_.context());
}

}  // namespace plumb::core
