#include "window/origin/messaged_route.hpp"

namespace plumb::core {

MessagedRoute::MessagedRoute(const Team& team, int rank, Session& session,
                             const MappedSignals& signals)
    : Route(rank), team_(team), peer_(team.peer(rank)), session_(session), signals_(signals) {
  session_.open_window(team_.context(), refusal_);
}

MessagedRoute::~MessagedRoute() { session_.close_window(team_.context()); }

Status MessagedRoute::carry(Access& access, EngineLock& lock) {
  if (access.bytes == 0) return raise(access.signal, lock);
  if (access.signal && is_short_record(access) &&
      try_post(ShortRecord::of(access, team_.context())))
    return {};
  PLUMB_TRY(send(access, lock));
  if (access.signal) note_signal(access.bytes, lock);
  if (access.has_request) push(lock);
  Counters::mine().count(counted_as(access.verb), peer_.message_carrier());
  return {};
}

Status MessagedRoute::raise(const Signal& signal, EngineLock& lock) {
  PLUMB_TRY(check_usable(lock));
  if (session_.is_complete(std::max(last_operation_, handed_off_)) && signals_.try_raise(signal))
    return {};
  PLUMB_TRY(send({.signal = signal}, lock));
  note_signal(0, lock);
  return {};
}

bool MessagedRoute::try_post(const ShortRecord& record) {
  if (!signals_.may_post(record.bytes()) || !session_.is_complete(last_signal_) || !failure_.ok() ||
      !peer_.gone.ok() ||
      !signals_.try_post({record.header.offset, record.bytes(), record.signal}, record.source)) {
    return false;
  }
  Counters::mine().count(Event::messages);
  Counters::mine().count(Counted::put, peer_.message_carrier());
  return true;
}

// After a signal by message. Its answer opens the mailbox to the next ones.
void MessagedRoute::note_signal(std::uint64_t bytes, const EngineLock& lock) {
  last_signal_ = last_operation_;
  if (signals_.may_post(bytes) && !session_.awaits_answer()) session_.request_answer(last_signal_);
  push(lock);
}

bool MessagedRoute::try_send(const ShortRecord& record, const EngineLock& lock) {
  if (record.signal && try_post(record)) return true;
  if (!failure_.ok() || !session_.can_send_now()) return false;
  const bool was_stalled = peer_.stalled;
  last_operation_ = session_.submit(record);
  if (record.result != nullptr) last_fetch_ = last_operation_;
  if (record.signal) note_signal(record.bytes(), lock);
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
  if (depth == Depth::local) return {.sent = last_operation_, .answered = last_fetch_};
  return {.sent = last_operation_, .answered = last_operation_, .posted = signals_.posted()};
}

bool MessagedRoute::ever_had(const Mark& mark) const { return session_.ever_had(mark.sent); }

void MessagedRoute::request_completion(const Mark& mark, const EngineLock& lock) {
  if (mark.answered > last_fetch_) session_.request_answer(mark.answered);
  if (mark.posted && !signals_.has_delivered(*mark.posted)) {
    // Its answer only ends the wait's sleep.
    session_.ask({.kind = MessageKind::sync, .flags = kAcknowledge, .context = team_.context()});
  }
  push(lock);
}

Result<bool> MessagedRoute::has_reached(const Mark& mark) {
  PLUMB_TRY(failure_);
  return session_.is_complete(mark.answered) && session_.is_sent(mark.sent) &&
         (!mark.posted || signals_.has_delivered(*mark.posted));
}

bool MessagedRoute::try_retire() {
  return session_.is_complete(last_operation_) && signals_.is_known_idle() && refusal_.ok() &&
         failure_.ok();
}

bool MessagedRoute::hand_off() {
  last_fetch_ = 0;
  handed_off_ = std::max(handed_off_, last_operation_);
  return !session_.is_complete(std::exchange(last_operation_, 0)) ||
         !signals_.has_delivered(signals_.posted());
}

void MessagedRoute::abandon(const Status& why, EngineLock& /*lock*/) {
  failure_.keep_first(why);
  session_.cancel(team_.context());
}

}  // namespace plumb::core
