#include "mpi/adapter.hpp"

#include <unistd.h>

#include <cstdlib>

#include "diagnosis/check/job_order.hpp"
#include "diagnosis/exit_report.hpp"
#include "diagnosis/observers.hpp"

namespace plumb::mpi {

core::Runtime& Adapter::runtime() {
  const auto lifetime = lifetime_.lock();
  if (lifetime->runtime == nullptr)
    lifetime->runtime = std::make_unique<core::Runtime>(core::make_observer, drive_host);
  core::Runtime* runtime = lifetime->runtime.get();
  if (!lifetime->finalizing &&
      hooked_runtime_.exchange(runtime, std::memory_order_release) == nullptr) {
    if (!Abi::register_progress_hook(serve_from_host)) host_waits.serve_for(runtime);
  }
  return *runtime;
}

void Adapter::arrange_exit_report() {
  std::call_once(exit_report_, [] { core::report_at_exit(world_rank()); });
}

int Adapter::finalize_world(const std::function<int()>& host_call) {
  return finalize(open_sessions_ == 0, host_call);
}

int Adapter::finalize_session(const std::function<int()>& host_call) {
  const int code = finalize(--open_sessions_ == 0 && !world_is_open(), host_call);
  if (code != MPI_SUCCESS) ++open_sessions_;
  return code;
}

// The host runs the program's callbacks as it ends, and libraries free their windows in those. So
// the adapter gives back what it holds of the host first, and stops working only afterwards.
int Adapter::finalize(bool last, const std::function<int()>& host_call) {
  if (last) core::race::review_remaining_windows();
  stand_ins.suspend();
  if (last) {
    const auto lifetime = lifetime_.lock();
    lifetime->finalizing = true;
    host_waits.serve_for(nullptr);
    if (hooked_runtime_.exchange(nullptr) != nullptr) Abi::unregister_progress_hook();
  }
  const int code = host_call();
  const bool ended = last && code == MPI_SUCCESS;
  stand_ins.resume(ended);
  if (ended) forget_host_objects();
  return code;
}

// A later session starts anew.
void Adapter::forget_host_objects() {
  datatypes.clear();
  host_waits.clear();
  teams.clear();
  auto unfreed = windows.remove_all();

  const auto lifetime = lifetime_.lock();
  lifetime->finalizing = false;
  if (!unfreed.empty() && lifetime->unfreed.empty()) {
    lifetime->unfreed_owner = getpid();
    static_cast<void>(std::atexit(release_unfreed));
  }
  std::move(unfreed.begin(), unfreed.end(), std::back_inserter(lifetime->unfreed));
  if (lifetime->unfreed.empty()) lifetime->runtime.reset();
}

// A probe would not do: MPICH answers one on a communicator of one process without polling. Unlike
// a test, this call leaves the request alone, so threads may make it at once.
void Adapter::drive_host() {
  const std::optional<MPI_Request> request = adapter.stand_ins.progress_request();
  int complete = 0;
  if (request) PLUMB_HOST(Request_get_status)(*request, &complete, MPI_STATUS_IGNORE);
}

HookResult Adapter::serve_from_host() {
  core::Runtime* runtime = adapter.hooked_runtime_.load(std::memory_order_acquire);
  if (runtime == nullptr) return HookResult::removed;
  return runtime->serve() ? HookResult::progressed : HookResult::idle;
}

// The agent must not run on while a fabric's library is unloaded.
void Adapter::release_unfreed() {
  // A forked child has no agent to stop.
  if (getpid() != adapter.lifetime_.lock()->unfreed_owner) return;
  adapter.teams.clear();
  const auto lifetime = adapter.lifetime_.lock();
  lifetime->unfreed.clear();
  lifetime->runtime.reset();
}

}  // namespace plumb::mpi
