#pragma once

// The ABI of Open MPI 4 and 5. interface.hpp explains the members.

#include <atomic>
#include <map>
#include <string>
#include <vector>

#include "mpi/hosts/interface.hpp"
#include "mpi/synchronized.hpp"

// Open MPI's constants are addresses of objects in its library.
#undef OMPI_PREDEFINED_GLOBAL
#define OMPI_PREDEFINED_GLOBAL(type, global) \
  (static_cast<type>(::plumb::mpi::host_object<#global>()))

namespace plumb::mpi {

// An adapter that was built for version 4 also runs under version 5, which has sessions.
#if OMPI_MAJOR_VERSION < 5
using MPI_Session = struct Session*;
#endif

class OpenMpi {
 public:
  static constexpr std::string_view kTitle = "Open MPI";

  static bool recognizes(bool (*exports)(const char*)) { return exports("ompi_mpi_comm_world"); }

  static void register_progress_hook(ProgressHook hook) {
    hook_ = hook;
    call_registry("opal_progress_register");
  }
  static void unregister_progress_hook() { call_registry("opal_progress_unregister"); }

  static MPI_Errhandler aborting_handler() {
    return static_cast<MPI_Errhandler>(host_object<"ompi_mpi_errors_abort">());  // From version 5.
  }

  // Codes cannot be removed, so each class takes turns with a few.
  int code_with_text(int error_class, const std::string& text) {
    const auto by_class = added_codes_.lock();
    AddedCodes& added = (*by_class)[error_class];
    if (added.codes.size() < kCodesPerClass) {
      int code = 0;
      if (PLUMB_HOST(Add_error_code)(error_class, &code) != MPI_SUCCESS) return error_class;
      added.codes.push_back(code);
    }
    const int code = added.codes[added.uses++ % added.codes.size()];
    PLUMB_HOST(Add_error_string)(code, text.substr(0, MPI_MAX_ERROR_STRING - 1).c_str());
    return code;
  }

  static constexpr int kFortranKeyOffset = 0;
  static MPI_Win window_from_fortran(MPI_Fint handle) { return PLUMB_HOST(Win_f2c)(handle); }

 private:
  static constexpr std::size_t kCodesPerClass = 32;
  struct AddedCodes {
    std::vector<int> codes;
    std::size_t uses = 0;
  };

  // Returns the number of events.
  static int on_progress() { return hook_.load()() == HookResult::progressed ? 1 : 0; }

  static void call_registry(const char* name) {
    using Registry = int (*)(int (*)());
    if (void* function = find_host_function(name)) std::bit_cast<Registry>(function)(on_progress);
  }

  // Open MPI's callbacks take no argument.
  static inline constinit std::atomic<ProgressHook> hook_{};
  Synchronized<std::map<int, AddedCodes>> added_codes_;
};

using Abi = OpenMpi;

}  // namespace plumb::mpi
