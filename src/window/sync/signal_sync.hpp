#pragma once

#include <cstdint>
#include <span>

#include "window/shared/signal_counters.hpp"
#include "window/sync/poller.hpp"
#include "window/target/mailbox_reader.hpp"

namespace plumb::core {

// The receiving side of a window's signals: this rank's counters, and the waits for them. It needs
// no epoch and has no state. Thread-safe.
class SignalSync {
 public:
  // Which of a wait's counters has reached its count.
  struct Arrival {
    std::size_t which = 0;
    std::int64_t count = 0;
  };

  // `own` is null if `counters` is 0, and `mailbox` if the window has none.
  SignalSync(const Team& team, SignalCounters* own, int counters, MailboxReader* mailbox,
             Poller& poller)
      : team_(team), own_(own), counters_(counters), mailbox_(mailbox), poller_(poller) {}

  // For a signal to any rank, since all have as many counters.
  bool accepts(const Signal& signal) const { return is_valid(signal, counters_); }
  Status check(const Signal& signal) const;

  // The lists have one length. Of several that have reached their counts, it gives the first.
  Result<Arrival> wait(std::span<const int> counters, std::span<const std::int64_t> counts);
  Result<std::int64_t> count(int counter);

 private:
  Status check_counter(std::int64_t counter) const;
  void empty_mailbox();

  const Team& team_;
  SignalCounters* own_;
  int counters_;
  MailboxReader* mailbox_;
  Poller& poller_;
};

}  // namespace plumb::core
