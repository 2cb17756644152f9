#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "mpi/errors.hpp"
#include "mpi/handle_cache.hpp"
#include "mpi/host.hpp"
#include "window/window.hpp"

// The windows that plumb serves, by handle.

namespace plumb::mpi {

struct ServedWindow {
  std::unique_ptr<core::Window> window;
  MPI_Group group{};

  // The predefined attributes, which the program reads through pointers.
  void* base = nullptr;
  MPI_Aint size = 0;
  int displacement_unit = 1;
  int flavor = 0;
  int model = MPI_WIN_UNIFIED;

  // The keys of the program's attributes, oldest first. The host holds their values.
  std::mutex keyvals_mutex;
  std::vector<int> keyvals;
};

// With a front slot, since many programs have just one window.
inline constinit HandleCache<MPI_Win, core::Window, true> window_cache;

void add_window(MPI_Win handle, std::unique_ptr<ServedWindow> window);
std::unique_ptr<ServedWindow> remove_window(MPI_Win handle);

// Null for a window that plumb does not serve.
ServedWindow* find_served(MPI_Win handle);

inline core::Window* find_window(MPI_Win handle) {
  if (core::Window* cached = window_cache.find(handle)) return cached;
  ServedWindow* served = find_served(handle);
  return served != nullptr ? served->window.get() : nullptr;
}

// Once the host has ended: takes the windows that the program never freed.
std::vector<std::unique_ptr<ServedWindow>> remove_all_windows();

// MPI_SUCCESS if the host may be given this handle, which plumb does not serve.
int refuse_if_freed(MPI_Win handle, std::string_view call);

// Does an MPI call on a window: `body(core::Window&)` if plumb serves it, otherwise the host's call
// with the program's arguments.
template <class Body, class Host, class... Arguments>
[[gnu::always_inline]] inline int serve(MPI_Win handle, Body body, Host host,
                                        Arguments... arguments) {
  core::Window* window = find_window(handle);
  if (window == nullptr) [[unlikely]] {
    const int refusal = refuse_if_freed(handle, Host::name());
    return refusal != MPI_SUCCESS ? refusal : host(arguments...);
  }
  const auto outcome = guarded([&] { return body(*window); });
  return outcome.ok() ? MPI_SUCCESS : raise_on_window(handle, Host::name(), outcome);
}

// For an argument through which a call gives its result.
inline Status require_output(const void* pointer, std::string_view name) {
  return pointer != nullptr ? Status() : fail(Code::argument, "the argument `{}` is NULL", name);
}

}  // namespace plumb::mpi
