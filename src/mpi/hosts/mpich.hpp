#pragma once

// The ABI of MPICH, which its derivatives share. interface.hpp explains the members.

#include <atomic>
#include <string>

#include "mpi/hosts/interface.hpp"

namespace plumb::mpi {

// An adapter that was built for an older version also runs under version 4, which has sessions.
#if MPI_VERSION < 4
using MPI_Session = int;
#endif

class Mpich {
 public:
  static constexpr std::string_view kTitle = "MPICH";
  static constexpr std::size_t kIdleStandIns = 64;  // Of its 2048 context ids.

  // The erroneous calls that MPICH's own tests expect to fail stay refused: see mpi/leniency.hpp.
  static constexpr bool kTestsItsErrors = true;

  static bool recognizes(bool (*exports)(const char*)) { return exports("MPIR_Dup_fn"); }

  // Only version 5 has a hook.
  static constexpr bool kMayLackHook = true;
  static bool register_progress_hook(ProgressHook hook) {
    int version = 0;
    int subversion = 0;
    PLUMB_HOST(Get_version)(&version, &subversion);
    void* function = find_host_function("PMPIX_Async_start");
    if (version < 5 || function == nullptr) return false;
    hook_ = hook;
    using Start = int (*)(int (*)(void*), void* state, int stream);
    return std::bit_cast<Start>(function)(on_progress, nullptr, kStreamNull) == MPI_SUCCESS;
  }
  // The task ends itself at its next poll, for which MPI_Finalize waits.
  static void unregister_progress_hook() {}

  static MPI_Errhandler aborting_handler() {
#ifdef MPI_ERRORS_ABORT
    return MPI_ERRORS_ABORT;
#else
    return MPI_ERRORS_ARE_FATAL;
#endif
  }

  // MPICH loses the string of a code that is added to a predefined class. But it exports the
  // function behind its own codes, which keeps recent texts in a ring.
  static int code_with_text(int error_class, const std::string& text) {
    using Create = int (*)(int previous, int fatal, const char* function, int line, int error_class,
                           const char* generic, const char* specific, ...);
    static const auto kCreate = std::bit_cast<Create>(find_host_function("MPIR_Err_create_code"));
    if (kCreate == nullptr) return error_class;
    return kCreate(MPI_SUCCESS, 0, "plumb", 0, error_class, "**fail", "**fail %s", text.c_str());
  }

  static constexpr int kFortranKeyOffset = 1;
  static MPI_Win window_from_fortran(MPI_Fint handle) { return MPI_Win_f2c(handle); }
  static MPI_Datatype type_from_fortran(MPI_Fint handle) { return MPI_Type_f2c(handle); }

 private:
  // From version 5's mpi.h. The adapter may have been built against an older one.
  static constexpr int kAsyncNoProgress = 0;
  static constexpr int kAsyncDone = 1;
  static constexpr int kStreamNull = 0x3c000000;

  static int on_progress(void* /*task*/) {
    return hook_.load()() == HookResult::removed ? kAsyncDone : kAsyncNoProgress;
  }

  static inline constinit std::atomic<ProgressHook> hook_{};
};

using Abi = Mpich;

}  // namespace plumb::mpi
