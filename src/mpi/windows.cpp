#include "mpi/windows.hpp"

namespace plumb::mpi {

WindowRecord* WindowTable::record(MPI_Win handle) {
  // Relaxed: a thread that has one of plumb's handles has synchronised with its creation.
  if (!ever_added_.load(std::memory_order_relaxed)) return nullptr;
  const auto records = records_.lock();
  const auto found = records->find(handle);
  if (found == records->end()) return nullptr;
  // The slots that were taken when it was added may be free by now.
  cache_.insert(handle, found->second->window.get());
  return found->second.get();
}

void WindowTable::add(MPI_Win handle, std::unique_ptr<WindowRecord> record) {
  const auto records = records_.lock();
  ever_added_.store(true, std::memory_order_relaxed);
  const auto& added = (*records)[handle] = std::move(record);
  cache_.insert(handle, added->window.get());
}

std::unique_ptr<WindowRecord> WindowTable::remove(MPI_Win handle) {
  const auto records = records_.lock();
  cache_.erase(handle);
  return std::move(records->extract(handle).mapped());
}

std::vector<std::unique_ptr<WindowRecord>> WindowTable::remove_all() {
  const auto records = records_.lock();
  std::vector<std::unique_ptr<WindowRecord>> removed;
  for (auto& [handle, record] : *records) {
    cache_.erase(handle);
    removed.push_back(std::move(record));
  }
  records->clear();
  return removed;
}

}  // namespace plumb::mpi
