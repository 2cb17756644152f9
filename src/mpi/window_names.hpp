#pragma once

#include "mpi/host.hpp"
#include "window/window.hpp"

namespace plumb::mpi {

// Has MPI_Win_get_name give the window's plumb_name, or as much of it as fits.
inline void show_name_to_host(MPI_Win handle, const core::Window& window) {
  const std::string name = window.hints().name.substr(0, MPI_MAX_OBJECT_NAME - 1);
  if (!name.empty()) PLUMB_HOST(Win_set_name)(handle, name.c_str());
}

}  // namespace plumb::mpi
