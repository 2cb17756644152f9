#pragma once

#include <mutex>
#include <optional>

#include "mpi/host.hpp"

namespace plumb::mpi {

// The key of an attribute of plumb's own, made at its first use. Duplicates of an object do not
// inherit the attribute. Thread-safe.
class Keyval {
 public:
  template <class Create, class Handle>
  Result<int> get(Create create, int (*on_delete)(Handle, int, void*, void*)) {
    const std::lock_guard lock(mutex_);
    if (!key_) {
      int key = MPI_KEYVAL_INVALID;
      PLUMB_TRY(create.checked(no_copy, on_delete, &key, nullptr));
      key_ = key;
    }
    return *key_;
  }

  // Once the host has ended. A later session makes a new key.
  void forget() {
    const std::lock_guard lock(mutex_);
    key_.reset();
  }

 private:
  template <class Handle>
  static int no_copy(Handle /*object*/, int /*keyval*/, void* /*state*/, void* /*value*/,
                     void* /*copy*/, int* copied) {
    *copied = 0;
    return MPI_SUCCESS;
  }

  std::mutex mutex_;
  std::optional<int> key_;
};

}  // namespace plumb::mpi
