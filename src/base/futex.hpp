#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>

namespace plumb::core {

using Clock = std::chrono::steady_clock;

// A word that threads of any process can sleep on. std::atomic::wait has no time-out and wakes
// only its own process.
using FutexWord = std::atomic<std::uint32_t>;

// Sleeps while `word` holds `expected`, for `limit` at most. May return early.
void futex_wait(const FutexWord& word, std::uint32_t expected, Clock::duration limit);
void futex_wake_all(const FutexWord& word);

// Tells the processor that this is a spin loop.
inline void relax_processor() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

}  // namespace plumb::core
