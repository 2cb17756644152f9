#pragma once

#include <atomic>
#include <memory>
#include <unordered_map>
#include <vector>

#include "mpi/handle_cache.hpp"
#include "mpi/host.hpp"
#include "mpi/synchronized.hpp"
#include "window/window.hpp"

namespace plumb::mpi {

// A window that plumb serves, with what MPI knows of it and the core does not. But for `keyvals`,
// it does not change once it is in the table.
struct WindowRecord {
  std::unique_ptr<core::Window> window;
  MPI_Group group{};

  // The predefined attributes, which the program reads through pointers.
  void* base = nullptr;
  MPI_Aint size = 0;
  int displacement_unit = 1;
  int flavor = 0;
  int model = MPI_WIN_UNIFIED;

  // The keys of the program's attributes, oldest first. The host holds their values.
  Synchronized<std::vector<int>> keyvals;
};

// The windows that plumb serves, by handle. Thread-safe: the lock of `records_` also serialises
// the changes of `cache_`.
class WindowTable {
 public:
  // For the hot paths: takes no lock, and may miss a window that plumb serves.
  [[gnu::always_inline]] core::Window* cached(MPI_Win handle) const { return cache_.find(handle); }

  // These two give null for a window that plumb does not serve.
  WindowRecord* record(MPI_Win handle);
  core::Window* find(MPI_Win handle) {
    if (core::Window* window = cached(handle)) return window;
    WindowRecord* found = record(handle);
    return found != nullptr ? found->window.get() : nullptr;
  }

  void add(MPI_Win handle, std::unique_ptr<WindowRecord> record);
  std::unique_ptr<WindowRecord> remove(MPI_Win handle);
  // Once the host has ended: takes the windows that the program never freed.
  std::vector<std::unique_ptr<WindowRecord>> remove_all();

 private:
  // With a front slot, since many programs have just one window.
  HandleCache<MPI_Win, core::Window, true> cache_;
  Synchronized<std::unordered_map<MPI_Win, std::unique_ptr<WindowRecord>>> records_;
  // Until then, calls on the host's windows pass without a lock.
  std::atomic<bool> ever_added_{};
};

}  // namespace plumb::mpi
