#include "base/thread.hpp"

#include <pthread.h>

#include <system_error>

#include "base/blocked_signals.hpp"

namespace plumb::core {

Result<std::thread> start_thread(const char* name, std::function<void()> body) {
  const BlockedSignals inherited;
  try {
    std::thread thread(std::move(body));
    ::pthread_setname_np(thread.native_handle(), name);
    return thread;
  } catch (const std::system_error& error) {
    return fail(Code::limit, "cannot start the thread {}: {}; raise `ulimit -u` or `-v`", name,
                error.what());
  }
}

}  // namespace plumb::core
