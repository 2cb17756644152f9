#pragma once

#include <concepts>
#include <string>
#include <string_view>

#include "mpi/host_library.hpp"

namespace plumb::mpi {

// What a host calls while it waits.
enum class HookResult : std::uint8_t { idle, progressed, removed };
using ProgressHook = HookResult (*)();

// What each file of this folder provides, as `Abi`. The adapter holds one, which starts as zeros.
// The file also declares MPI_Session if its oldest mpi.h lacks that, and makes the constants of
// mpi.h work without a link to the library.
template <class T>
concept HostAbi = requires(T abi, bool (*exports)(const char* symbol), ProgressHook hook,
                           int error_class, const std::string& text, MPI_Fint fortran_handle) {
  // For messages.
  { T::kTitle } -> std::convertible_to<std::string_view>;
  // How many handles of freed windows are kept for later ones. Each holds a context id of the host.
  { T::kIdleStandIns } -> std::convertible_to<std::size_t>;
  // Whether some host with this ABI has no progress hook.
  { T::kMayLackHook } -> std::convertible_to<bool>;
  // Whether the loaded MPI has this ABI. Of that MPI it may ask only standard_abi_version().
  { T::recognizes(exports) } -> std::same_as<bool>;

  // Has the host call `hook` while it waits, and returns whether it can. Callers serialise these
  // two. After unregistering, `hook` may still be called, and answers `removed`.
  { T::register_progress_hook(hook) } -> std::same_as<bool>;
  T::unregister_progress_hook();

  // MPI_ERRORS_ABORT, or what stands for it.
  { T::aborting_handler() } -> std::same_as<MPI_Errhandler>;
  // An error code of the class for which MPI_Error_string gives `text`, or else the class itself.
  { abi.code_with_text(error_class, text) } -> std::same_as<int>;

  // For the Fortran entry points: a predefined attribute's key in Fortran less its key in C.
  { T::kFortranKeyOffset } -> std::convertible_to<int>;
  { T::window_from_fortran(fortran_handle) } -> std::same_as<MPI_Win>;
  { T::type_from_fortran(fortran_handle) } -> std::same_as<MPI_Datatype>;
};

}  // namespace plumb::mpi
