#include "window/sync/signal_sync.hpp"

namespace plumb::core {
namespace {

constexpr int kLooksPerPoll = 32;

}  // namespace

Status SignalSync::check_counter(std::int64_t counter) const {
  if (counter >= 0 && counter < counters_) return {};
  return fail(Code::argument,
              "the window has no signal {}: it has {}, numbered from 0; the info key plumb_signals "
              "sets how many as the window is made",
              counter, counters_);
}

Status SignalSync::check(const Signal& signal) const {
  PLUMB_TRY(check_counter(signal.counter));
  if (signal.amount > 0) return {};
  return fail(Code::argument, "the amount of a signal is {}; it must be at least 1", signal.amount);
}

// Any member may be the one to signal, and none may end while the window is open.
Result<SignalSync::Arrival> SignalSync::wait(std::span<const int> counters,
                                             std::span<const std::int64_t> counts) {
  if (counters.empty()) return fail(Code::count, "a wait for signals needs at least one");
  for (const int counter : counters) PLUMB_TRY(check_counter(counter));
  Arrival arrival;
  const auto has_arrived = [&] {
    for (arrival.which = 0; arrival.which < counters.size(); ++arrival.which) {
      arrival.count = own_->count(counters[arrival.which]);
      if (arrival.count >= counts[arrival.which]) return true;
    }
    return false;
  };
  const auto has_news = [&](std::uint32_t /*rings*/) {
    // A look costs a small part of a poll of the engine, which comes between two of these calls.
    for (int look = 0; mailbox_ != nullptr && look < kLooksPerPoll; ++look) {
      if (mailbox_->has_puts()) return true;
    }
    return has_arrived();
  };
  KnownGoal goal([&] {
    constexpr std::size_t kMostShown = 4;
    std::string text;
    for (std::size_t i = 0; i < std::min(counters.size(), kMostShown); ++i) {
      text += fmt::format("{}signal {} to reach {} (it is at {})", i == 0 ? "" : ", or ",
                          counters[i], counts[i], own_->count(counters[i]));
    }
    return counters.size() > kMostShown ? text + ", or another" : text;
  });
  Wait wait = team_.wait_for(FailureDetector::kAnyRank, &goal);
  for (empty_mailbox(); !has_arrived(); empty_mailbox()) {
    PLUMB_TRY(wait.until(own_->bell(), has_news));
  }
  return arrival;
}

void SignalSync::empty_mailbox() {
  if (mailbox_ == nullptr || !mailbox_->has_puts()) return;
  const EngineLock lock = team_.engine().lock();
  mailbox_->deliver();
}

Result<std::int64_t> SignalSync::count(int counter) {
  PLUMB_TRY(check_counter(counter));
  team_.progress().poll_if_needed();
  PLUMB_TRY(poller_.poll());
  empty_mailbox();
  return own_->count(counter);
}

}  // namespace plumb::core
