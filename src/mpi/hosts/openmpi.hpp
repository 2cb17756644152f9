#pragma once

// The ABI of Open MPI 4 and 5. interface.hpp explains the members.

#include <atomic>
#include <span>
#include <string>

#include "mpi/hosts/added_codes.hpp"
#include "mpi/hosts/interface.hpp"

// Open MPI's constants are addresses of objects in its library.
#undef OMPI_PREDEFINED_GLOBAL
#define OMPI_PREDEFINED_GLOBAL(type, global) \
  (static_cast<type>(::plumb::mpi::host_object<#global>()))

namespace plumb::mpi {

// An adapter that was built for version 4 also runs under version 5, which has sessions.
#if OMPI_MAJOR_VERSION < 5
using MPI_Session = struct HostSession*;
#endif

class OpenMpi {
 public:
  static constexpr std::string_view kTitle = "Open MPI";
  static constexpr std::size_t kIdleStandIns = 256;  // Each takes 15 KB.

  static bool recognizes(bool (*exports)(const char*)) {
    // The library for the standard ABI may load the same internals.
    return exports("ompi_mpi_comm_world") && standard_abi_version() < 0;
  }

  static constexpr bool kMayLackHook = false;
  static bool register_progress_hook(ProgressHook hook) {
    hook_ = hook;
    call_registry("opal_progress_register");
    return true;
  }
  static void unregister_progress_hook() { call_registry("opal_progress_unregister"); }

  static MPI_Errhandler aborting_handler() {
    return static_cast<MPI_Errhandler>(host_object<"ompi_mpi_errors_abort">());  // From version 5.
  }

  int code_with_text(int error_class, const std::string& text) {
    return added_codes_.code_with_text(error_class, text);
  }

  // MPI_Type_get_contents copies each member, description and all. The function behind it gives
  // the members themselves, which live as long as `type`. The lists have the envelope's lengths.
  static bool borrow_contents(MPI_Datatype type, std::span<int> integers,
                              std::span<MPI_Aint> addresses, std::span<MPI_Datatype> types) {
    using GetArguments =
        std::int32_t (*)(MPI_Datatype, std::int32_t which, std::int32_t*, int*, std::int32_t*,
                         MPI_Aint*, std::int32_t*, MPI_Datatype*, std::int32_t* combiner);
    static const auto kGetArguments = std::bit_cast<GetArguments>(
        has_known_internals() ? find_host_function("ompi_datatype_get_args") : nullptr);
    constexpr std::int32_t kLists = 1;
    auto integer_count = static_cast<std::int32_t>(integers.size());
    auto address_count = static_cast<std::int32_t>(addresses.size());
    auto type_count = static_cast<std::int32_t>(types.size());
    return kGetArguments != nullptr &&
           kGetArguments(type, kLists, &integer_count, integers.data(), &address_count,
                         addresses.data(), &type_count, types.data(), nullptr) == MPI_SUCCESS;
  }

  static constexpr int kFortranKeyOffset = 0;
  static MPI_Win window_from_fortran(MPI_Fint handle) { return PLUMB_HOST(Win_f2c)(handle); }
  static MPI_Datatype type_from_fortran(MPI_Fint handle) { return PLUMB_HOST(Type_f2c)(handle); }

 private:
  // Another version may give an internal function other arguments.
  static bool has_known_internals() {
    std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> text{};
    int length = 0;
    PLUMB_HOST(Get_library_version)(text.data(), &length);
    const std::string_view version = text.data();
    return version.starts_with("Open MPI v4.") || version.starts_with("Open MPI v5.");
  }

  // Returns the number of events.
  static int on_progress() { return hook_.load()() == HookResult::progressed ? 1 : 0; }

  static void call_registry(const char* name) {
    using Registry = int (*)(int (*)());
    if (void* function = find_host_function(name)) std::bit_cast<Registry>(function)(on_progress);
  }

  // Open MPI's callbacks take no argument.
  static inline constinit std::atomic<ProgressHook> hook_{};
  AddedCodes added_codes_;
};

using Abi = OpenMpi;

}  // namespace plumb::mpi
