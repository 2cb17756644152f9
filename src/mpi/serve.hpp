#pragma once

// What the entry points of calls on a window share.

#include "base/program_call.hpp"
#include "mpi/adapter.hpp"
#include "mpi/entry.hpp"
#include "mpi/errors.hpp"

namespace plumb::mpi {

using core::note_call_site;

// Does an MPI call on a window: `body(core::Window&)` if plumb serves it, otherwise the host's call
// with the program's arguments.
template <class Body, class Host, class... Arguments>
[[gnu::always_inline]] inline int serve(MPI_Win handle, Body body, Host host,
                                        Arguments... arguments) {
  core::Window* window = adapter.windows.find(handle);
  if (window == nullptr) [[unlikely]] {
    return adapter.stand_ins.is_idle(handle) ? raise_for_freed_window(Host::name())
                                             : host(arguments...);
  }
  core::program_call.name = Host::name().data();
  const auto outcome = guarded([&] { return body(*window); });
  return outcome.ok() ? MPI_SUCCESS : raise_on_window(handle, Host::name(), outcome);
}

// For an argument through which a call gives its result.
inline Status require_output(const void* pointer, std::string_view name) {
  return pointer != nullptr ? Status() : fail(Code::argument, "the argument `{}` is NULL", name);
}

}  // namespace plumb::mpi
