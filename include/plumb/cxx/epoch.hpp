// Part of <plumb/plumb.hpp>.

#pragma once

#include <plumb/plumb.h>

#include <plumb/cxx/error.hpp>
#include <utility>

namespace plumb {

// Ends an epoch when it goes out of scope, and throws if that fails: an operation's error may show
// only then. While an exception passes, it releases a lock but waits for no other rank.
class [[nodiscard]] epoch {
 public:
  epoch(epoch&& other) noexcept
      : window_(other.window_),
        kind_(std::exchange(other.kind_, kind::ended)),
        rank_(other.rank_) {}
  epoch& operator=(epoch&&) = delete;
  // NOLINTNEXTLINE(bugprone-exception-escape): it is declared to throw.
  ~epoch() noexcept(false) {
    if (!detector_.unwinding()) {
      end();
    } else if (kind_ == kind::lock || kind_ == kind::lock_all) {
      finish();
    }
  }

  // Ends it before the scope does.
  void end() { check(finish()); }

 private:
  template <class T>
  friend class window;

  enum class kind { ended, lock, lock_all, fence, access, exposure };

  epoch(plumb_window window, kind begun, int rank = 0)
      : window_(window), kind_(begun), rank_(rank) {}

  plumb_status finish() {
    switch (std::exchange(kind_, kind::ended)) {
      case kind::lock:
        return plumb_unlock(window_, rank_);
      case kind::lock_all:
        return plumb_unlock_all(window_);
      case kind::fence:
        return plumb_fence(window_, PLUMB_NO_SUCCEED);
      case kind::access:
        return plumb_complete(window_);
      case kind::exposure:
        return plumb_wait(window_);
      case kind::ended:
        break;
    }
    return PLUMB_OK;
  }

  plumb_window window_;
  kind kind_;
  int rank_;
  detail::unwind_detector detector_;
};

}  // namespace plumb
