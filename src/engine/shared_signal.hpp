#pragma once

#include <atomic>
#include <cstdint>

#include "base/futex.hpp"

namespace plumb::core {

// A word in shared memory whose change ends a wait, and the number of threads asleep on it.
struct SharedSignal {
  FutexWord word;
  std::atomic<std::uint32_t> sleepers;

  // Follows a sequentially consistent change of the word, so either this sees a sleeper's count or
  // that sleeper sees the change.
  void wake_sleepers() const {
    if (sleepers.load() != 0) futex_wake_all(word);
  }

  void increment() {
    word.fetch_add(1);
    wake_sleepers();
  }

  // Follows a sequentially consistent change of some other word, which a sleeper's `done` reads.
  void increment_if_slept_on() {
    if (sleepers.load() != 0) increment();
  }

  template <class Done>
  void sleep_unless(Done done, Clock::duration limit) {
    sleepers.fetch_add(1);
    const std::uint32_t value = word.load();
    if (!done(value)) futex_wait(word, value, limit);
    sleepers.fetch_sub(1);
  }
};

}  // namespace plumb::core
