// Part of <plumb/plumb.hpp>.

#pragma once

#include <plumb/plumb.h>

#include <plumb/cxx/error.hpp>
#include <utility>

namespace plumb {

// An operation that may be under way. Its destructor waits, so declare it after its buffers.
class [[nodiscard]] request {
 public:
  request() = default;
  explicit request(plumb_request handle) : handle_(handle) {}
  request(request&& other) noexcept : handle_(std::exchange(other.handle_, {})) {}
  request& operator=(request other) noexcept {
    std::swap(handle_, other.handle_);
    return *this;
  }
  ~request() {
    // If the window is gone, the end of its last epoch has completed the operation.
    const plumb_status status = plumb_request_wait(&handle_);
    if (status != PLUMB_ERR_HANDLE) detail::check_or_abort(status);
  }

  void wait() { finish(plumb_request_wait(&handle_)); }

  bool test() {
    bool done = false;
    finish(plumb_request_test(&handle_, &done));
    return done;
  }

 private:
  // A failure is reported once, and not again by the destructor.
  void finish(plumb_status status) {
    if (status != PLUMB_OK) handle_ = {};
    check(status);
  }

  plumb_request handle_{};
};

}  // namespace plumb
