#pragma once

#include <mutex>

#include "mpi/host.hpp"

namespace plumb::mpi {

// The key of an attribute of plumb's own, made at its first use. Duplicates of an object do not
// inherit the attribute.
class Keyval {
 public:
  template <class Create, class Handle>
  Result<int> get(Create create, int (*on_delete)(Handle, int, void*, void*)) {
    const std::lock_guard lock(mutex_);
    if (key_ == MPI_KEYVAL_INVALID) PLUMB_TRY(create.checked(no_copy, on_delete, &key_, nullptr));
    return key_;
  }

  // Once the host has ended. A later session makes a new key.
  void forget() {
    const std::lock_guard lock(mutex_);
    key_ = MPI_KEYVAL_INVALID;
  }

 private:
  template <class Handle>
  static int no_copy(Handle /*object*/, int /*keyval*/, void* /*state*/, void* /*value*/,
                     void* /*copy*/, int* copied) {
    *copied = 0;
    return MPI_SUCCESS;
  }

  std::mutex mutex_;
  int key_ = MPI_KEYVAL_INVALID;
};

}  // namespace plumb::mpi
