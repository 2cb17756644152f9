#pragma once

#include <atomic>
#include <mutex>

#include "base/settings.hpp"
#include "base/text.hpp"

namespace plumb::core {

// The hints that are in force in one window. Thread-safe, under a lock of its own; the two that
// calls ask for need none, since the program orders a change before the calls that it affects.
class WindowHints {
 public:
  explicit WindowHints(Hints hints) { set(std::move(hints)); }

  Hints get() const {
    const std::lock_guard lock(mutex_);
    return hints_;
  }
  void set(Hints hints) {
    const std::lock_guard lock(mutex_);
    hints_ = std::move(hints);
    may_bounce_ = hints_.misaligned_atomics == MisalignedAtomics::bounce;
    may_defer_locks_ = hints_.locks == LockTiming::deferred;
  }

  // For an error of a call on the window. Unchanged if that has no name.
  static std::string with_name(const Hints& hints, std::string_view message) {
    if (hints.name.empty()) return std::string(message);
    return fmt::format("window {}: {}", in_quotes(hints.name), message);
  }

  bool may_bounce() const { return may_bounce_.load(std::memory_order_relaxed); }
  bool may_defer_locks() const { return may_defer_locks_.load(std::memory_order_relaxed); }

  // Checks the caller's promise in plumb_assert_alignment.
  static Status check_asserted_alignment(Alignment asserted, const void* base) {
    if (asserted.holds_for(base)) return {};
    return fail(Code::alignment,
                "plumb_assert_alignment promises {}, but the memory at {} is aligned to {} only; "
                "allocate it aligned, or drop the promise",
                asserted.bytes(), base, Alignment::found_in(address_of(base)).bytes());
  }
  Status check_asserted_alignment(const void* base) const {
    const std::lock_guard lock(mutex_);
    return check_asserted_alignment(hints_.asserted_alignment, base);
  }

 private:
  mutable std::mutex mutex_;
  Hints hints_;
  std::atomic<bool> may_bounce_ = false;
  std::atomic<bool> may_defer_locks_ = false;
};

}  // namespace plumb::core
