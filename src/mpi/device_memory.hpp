#pragma once

#include <atomic>
#include <cstdint>

#include "base/settings.hpp"
#include "mpi/host.hpp"

namespace plumb::mpi {

// Thread-safe.
class DeviceMemoryCheck {
 public:
  // Fails if a window with this info, or any buffer of an operation on it, may lie on a GPU: a GPU
  // runtime is loaded, the host takes its pointers, and the info does not rule them out.
  Status run(const core::InfoEntries& info);

 private:
  // Looking through the libraries would add a third to the time of making a window.
  std::atomic<std::uint64_t> loads_without_runtime_{};
};

}  // namespace plumb::mpi
