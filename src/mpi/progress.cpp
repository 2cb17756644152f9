#include "mpi/progress.hpp"

#include <sched.h>

#include <atomic>

#include "mpi/host.hpp"
#include "mpi/stand_ins.hpp"

namespace plumb::mpi {
namespace {

// Release in install_progress_hook(), acquire in the hook, which any thread may run.
constinit std::atomic<core::Runtime*> hooked_runtime{nullptr};

#ifdef OPEN_MPI

// Returns the number of events.
int serve_from_host() {
  core::Runtime* runtime = hooked_runtime.load(std::memory_order_acquire);
  return runtime != nullptr && runtime->serve() ? 1 : 0;
}

void call_registry(const char* name) {
  using Registry = int (*)(int (*)());
  if (void* function = find_host_function(name)) std::bit_cast<Registry>(function)(serve_from_host);
}

void register_hook() { call_registry("opal_progress_register"); }
void unregister_hook() { call_registry("opal_progress_unregister"); }

#else

// From MPICH 5's mpi.h. The adapter may have been built against an older one.
constexpr int kAsyncNoProgress = 0;
constexpr int kAsyncDone = 1;
constexpr int kStreamNull = 0x3c000000;

int serve_from_host(void* /*task*/) {
  core::Runtime* runtime = hooked_runtime.load(std::memory_order_acquire);
  if (runtime == nullptr) return kAsyncDone;
  runtime->serve();
  return kAsyncNoProgress;
}

void register_hook() {
  int version = 0;
  int subversion = 0;
  PLUMB_HOST(Get_version)(&version, &subversion);
  void* function = find_host_function("PMPIX_Async_start");
  if (version < 5 || function == nullptr) return;
  using Start = int (*)(int (*)(void*), void* state, int stream);
  std::bit_cast<Start>(function)(serve_from_host, nullptr, kStreamNull);
}

// The task ends itself at its next poll, for which MPI_Finalize waits.
void unregister_hook() {}

#endif

}  // namespace

// A probe would not do: MPICH answers one on a communicator of one process without polling. Unlike
// a test, this call leaves the request alone, so threads may make it at once.
void drive_host() {
  MPI_Request request = endless_request();
  if (request == MPI_REQUEST_NULL) return;
  int complete = 0;
  PLUMB_HOST(Request_get_status)(request, &complete, MPI_STATUS_IGNORE);
}

void install_progress_hook(core::Runtime& runtime) {
  if (hooked_runtime.exchange(&runtime, std::memory_order_release) == nullptr) register_hook();
}

void remove_progress_hook() {
  if (hooked_runtime.exchange(nullptr, std::memory_order_release) != nullptr) unregister_hook();
}

void pause_awake(core::Backoff& backoff) {
  if (backoff.wants_sleep()) {
    sched_yield();
  } else {
    backoff.pause();
  }
}

}  // namespace plumb::mpi
