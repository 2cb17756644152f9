// Part of <plumb/plumb.hpp>.

#pragma once

#include <plumb/plumb.h>

#include <cstdio>
#include <cstdlib>
#include <exception>
#include <stdexcept>

namespace plumb {

// What every call throws when it fails.
class error : public std::runtime_error {
 public:
  error(plumb_status code, const char* message) : std::runtime_error(message), code_(code) {}

  plumb_status code() const noexcept { return code_; }

 private:
  plumb_status code_;
};

// Throws if a call of the C API has failed.
inline void check(plumb_status status) {
  if (status != PLUMB_OK) [[unlikely]] {
    throw error(status, plumb_last_error());
  }
}

namespace detail {

// For a destructor that cannot throw. To go on would leave peers waiting or data undelivered.
inline void check_or_abort(plumb_status status) noexcept {
  if (status == PLUMB_OK) return;
  std::fprintf(stderr, "plumb: in a destructor: %s\n", plumb_last_error());
  plumb_abort(EXIT_FAILURE);
}

// Tells a destructor whether an exception is what runs it. It must then not wait for other ranks,
// which have no reason to come.
class unwind_detector {
 public:
  bool unwinding() const noexcept { return std::uncaught_exceptions() > at_construction_; }

 private:
  int at_construction_ = std::uncaught_exceptions();
};

}  // namespace detail
}  // namespace plumb
