#pragma once

#include <atomic>

namespace plumb::core {

// Whether any sequentially consistent read-modify-write does all that a full fence does.
// ThreadSanitizer has no fences at all.
#if defined(__x86_64__) || defined(__SANITIZE_THREAD__)
inline constexpr bool kLockedOperationsFence = true;
#else
inline constexpr bool kLockedOperationsFence = false;
#endif

// Makes this thread's accesses to mapped memory visible before any later one.
[[gnu::always_inline]] inline void complete_stores() {
  if constexpr (kLockedOperationsFence) {
    // Much cheaper than the mfence that clang would emit.
    volatile std::atomic<int> word = 0;
    std::atomic_signal_fence(std::memory_order_seq_cst);
    word.exchange(1);
    std::atomic_signal_fence(std::memory_order_seq_cst);
  } else {
    std::atomic_thread_fence(std::memory_order_seq_cst);
  }
}

// Makes this thread's loads from mapped memory take their values before any later access. Free
// where the processor keeps loads in order.
[[gnu::always_inline]] inline void complete_loads() {
#if defined(__SANITIZE_THREAD__)
  std::atomic_signal_fence(std::memory_order_acquire);
#else
  std::atomic_thread_fence(std::memory_order_acquire);
#endif
}

}  // namespace plumb::core
