#include "mpi/windows.hpp"

#include <unordered_map>

#include "mpi/stand_ins.hpp"

namespace plumb::mpi {
namespace {

struct WindowTable {
  std::mutex mutex;
  std::unordered_map<MPI_Win, std::unique_ptr<ServedWindow>> windows;
};

WindowTable& window_table() {
  static auto& table = *new WindowTable;
  return table;
}

}  // namespace

void add_window(MPI_Win handle, std::unique_ptr<ServedWindow> window) {
  WindowTable& table = window_table();
  const std::lock_guard lock(table.mutex);
  const auto& added = table.windows[handle] = std::move(window);
  window_cache.insert(handle, added->window.get());
}

std::unique_ptr<ServedWindow> remove_window(MPI_Win handle) {
  WindowTable& table = window_table();
  const std::lock_guard lock(table.mutex);
  window_cache.erase(handle);
  return std::move(table.windows.extract(handle).mapped());
}

ServedWindow* find_served(MPI_Win handle) {
  WindowTable& table = window_table();
  const std::lock_guard lock(table.mutex);
  const auto found = table.windows.find(handle);
  if (found == table.windows.end()) return nullptr;
  // The slots that were taken when it was added may be free by now.
  window_cache.insert(handle, found->second->window.get());
  return found->second.get();
}

std::vector<std::unique_ptr<ServedWindow>> remove_all_windows() {
  WindowTable& table = window_table();
  const std::lock_guard lock(table.mutex);
  std::vector<std::unique_ptr<ServedWindow>> removed;
  for (auto& [handle, window] : table.windows) {
    window_cache.erase(handle);
    removed.push_back(std::move(window));
  }
  table.windows.clear();
  return removed;
}

int refuse_if_freed(MPI_Win handle, std::string_view call) {
  if (!is_pooled_stand_in(handle)) return MPI_SUCCESS;
  return raise_on_process(call, {MPI_ERR_WIN, fail(Code::argument, "the window has been freed")});
}

}  // namespace plumb::mpi
