#pragma once

#include <cstdint>

namespace plumb::core {

// The call of the program's that a thread is in, or was in last, for the tools that name it. A
// front door notes it once the call has left the inline paths.
struct ProgramCall {
  const char* name = nullptr;  // Such as "MPI_Put". It outlives the process's exit handlers.
  const void* return_address = nullptr;
  // In waits that have ended, while a tool watches them.
  std::int64_t waited_ns = 0;
  bool has_met_lock_holder = false;
  bool is_reported_waiting = false;
};

[[gnu::tls_model("initial-exec")]] inline constinit thread_local ProgramCall program_call{};

// Always inlined into an entry point, whose return address this then is.
[[gnu::always_inline]] inline void note_call_site() {
  program_call.return_address = __builtin_return_address(0);
  program_call.waited_ns = 0;
  program_call.has_met_lock_holder = false;
  program_call.is_reported_waiting = false;
}

}  // namespace plumb::core
