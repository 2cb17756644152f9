#pragma once

#include <sys/types.h>

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "mpi/datatypes.hpp"
#include "mpi/device_memory.hpp"
#include "mpi/host.hpp"
#include "mpi/host_allocations.hpp"
#include "mpi/host_fallback.hpp"
#include "mpi/host_waits.hpp"
#include "mpi/ops.hpp"
#include "mpi/presence.hpp"
#include "mpi/requests.hpp"
#include "mpi/stand_ins.hpp"
#include "mpi/synchronized.hpp"
#include "mpi/teams.hpp"
#include "mpi/windows.hpp"
#include "window/runtime.hpp"

namespace plumb::mpi {

// All the state of the adapter. It starts at its first use, and ends with the last of the world and
// the sessions. Each part has its own lock, and calls no other part while it holds that.
class Adapter {
 public:
  WindowTable windows;
  DatatypeTable datatypes;
  OpTable ops;
  RequestTable requests;
  StandInPool stand_ins;
  TeamTable teams;
  HostAllocations host_allocations;
  Presence presence;
  HostFallback fallback;
  HostWaits host_waits;
  DeviceMemoryCheck device_memory;
  Abi abi;

  // Starts at the first call, with the host's progress hook.
  core::Runtime& runtime();

  // Arranges for the statistics line and the audit report of this process.
  void arrange_exit_report();

  void session_opened() { ++open_sessions_; }

  // These run the host's call that ends the world or one session, and return its code.
  int finalize_world(const std::function<int()>& host_call);
  int finalize_session(const std::function<int()>& host_call);

 private:
  struct Lifetime {
    std::unique_ptr<core::Runtime> runtime;
    bool finalizing = false;
    // The program may still read the memory of windows that it never freed, so they last until
    // exit.
    std::vector<std::unique_ptr<WindowRecord>> unfreed;
    pid_t unfreed_owner = 0;
  };

  int finalize(bool last, const std::function<int()>& host_call);
  void forget_host_objects();

  // The callbacks of the core, the host and the C library, none of which passes an argument.
  static void drive_host();
  static HookResult serve_from_host();
  static void release_unfreed();

  Synchronized<Lifetime> lifetime_;
  // Written under `lifetime_`. Release there, acquire in the hook, which any thread may run.
  std::atomic<core::Runtime*> hooked_runtime_{};
  std::atomic<int> open_sessions_{};
  std::once_flag exit_report_;
};

// Never destroyed, since a program may call MPI from its exit handlers.
union AdapterStorage {
  constexpr AdapterStorage() : adapter() {}
  ~AdapterStorage() {}
  Adapter adapter;
};
inline constinit AdapterStorage adapter_storage;

// A constant address of zeroed storage, so the hot paths reach their caches with no guard and no
// pointer.
inline constexpr Adapter& adapter = adapter_storage.adapter;

}  // namespace plumb::mpi
