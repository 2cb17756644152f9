#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <limits>

#include "base/alignment.hpp"
#include "engine/shared_signal.hpp"
#include "wire/message.hpp"

namespace plumb::core {

// One rank's signal counters, in the window's shared memory. Ranks that map them add to them, and
// the responder adds for the others. Needs no lock.
//
//   signaller                     waiter, about to sleep
//     adds to the counter           counts itself among the bell's sleepers
//     rings if any sleep            reads the counter again
//
// All four steps are sequentially consistent, so one side sees the other.
class alignas(kLineBytes) SignalCounters {
 public:
  // The counters follow the object, on lines of their own.
  static constexpr std::uint64_t bytes_for(int counters) {
    return counters == 0 ? 0 : sizeof(SignalCounters) + counters * sizeof(Counter);
  }

  // Publishes this thread's stores to whoever reads the count. The signal has been checked.
  [[gnu::always_inline]] void raise(const Signal& signal) {
    Counter& counter = at(signal.counter);
    const auto amount = static_cast<std::uint64_t>(signal.amount);
    if (amount < kLongStep) [[likely]] {
      if (counter.fetch_add(amount) > kHighest) counter.store(kHighest);
    } else {
      std::uint64_t seen = counter.load();
      while (seen < kHighest &&
             !counter.compare_exchange_weak(seen, std::min(seen + amount, kHighest))) {
      }
    }
    bell_.increment_if_slept_on();
  }

  std::int64_t count(int counter) {
    return static_cast<std::int64_t>(std::min(at(counter).load(), kHighest));
  }

  SharedSignal& bell() { return bell_; }

 private:
  using Counter = std::atomic<std::uint64_t>;

  // A count stops here, so that it never falls. The word has room above for short steps that race.
  static constexpr std::uint64_t kHighest = std::numeric_limits<std::int64_t>::max();
  static constexpr std::uint64_t kLongStep = std::uint64_t{1} << 32;

  Counter& at(std::int64_t index) {
    return static_cast<Counter*>(static_cast<void*>(this + 1))[index];
  }

  SharedSignal bell_;
};

// Whether a window with that many counters can raise it.
inline bool is_valid(const Signal& signal, int counters) {
  return static_cast<std::uint64_t>(signal.counter) < static_cast<std::uint64_t>(counters) &&
         signal.amount > 0;
}

}  // namespace plumb::core
