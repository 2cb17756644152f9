#pragma once

#include <plumb/plumb.h>

#include <cstdint>
#include <exception>
#include <new>
#include <string_view>

#include "base/program_call.hpp"
#include "base/status.hpp"

namespace plumb::core::api {

// Keeps "call: message" for plumb_last_error(), and returns `code`.
[[gnu::cold]] plumb_status record_failure(const char* call, plumb_status code,
                                          std::string_view message) noexcept;
[[gnu::cold]] plumb_status record_failure(const char* call, const Status& failure) noexcept;

// The handle of the window that this thread's call has resolved, or 0. Its errors name that window.
[[gnu::tls_model("initial-exec")]] inline constinit thread_local std::uint64_t call_window = 0;

// Runs the body of the public function `call`, which returns a Status. No exception leaves.
template <class Body>
plumb_status guarded(const char* call, Body body) noexcept {
  program_call.name = call;
  call_window = 0;
  try {
    const Status status = body();
    return status.ok() ? PLUMB_OK : record_failure(call, status);
  } catch (const std::bad_alloc&) {
    return record_failure(call, PLUMB_ERR_NO_MEMORY, "out of memory");
  } catch (const std::exception& exception) {
    return record_failure(call, PLUMB_ERR_SYSTEM, exception.what());
  } catch (...) {
    return record_failure(call, PLUMB_ERR_SYSTEM, "a callback threw an exception");
  }
}

}  // namespace plumb::core::api
