#pragma once

#include <mutex>

#include "datatype/element.hpp"
#include "mpi/handle_cache.hpp"
#include "mpi/host.hpp"

namespace plumb::mpi {

// MPI's predefined operations in the core's terms. Thread-safe.
class OpTable {
 public:
  // For the hot paths: takes no lock, and knows only what find() has seen.
  [[gnu::always_inline]] const core::Op* cached(MPI_Op op) const { return cache_.find(op); }

  // Fails for an operation that the program defined.
  Result<core::Op> find(MPI_Op op);

 private:
  HandleCache<MPI_Op, const core::Op> cache_;
  std::mutex mutex_;  // Serialises the changes of `cache_`.
};

}  // namespace plumb::mpi
