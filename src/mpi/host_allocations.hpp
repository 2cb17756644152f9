#pragma once

#include <unordered_set>

#include "mpi/synchronized.hpp"

namespace plumb::mpi {

// The memory that the host's MPI_Alloc_mem gave, and that only the host can free. Thread-safe.
class HostAllocations {
 public:
  void add(void* memory) { live_.lock()->insert(memory); }
  // Returns whether it was one of them.
  bool remove(void* memory) { return live_.lock()->erase(memory) != 0; }

 private:
  Synchronized<std::unordered_set<void*>> live_;
};

}  // namespace plumb::mpi
