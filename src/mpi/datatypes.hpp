#pragma once

#include <cstdint>
#include <unordered_map>

#include "datatype/layout.hpp"
#include "mpi/handle_cache.hpp"
#include "mpi/host.hpp"
#include "mpi/keyval.hpp"
#include "mpi/synchronized.hpp"

namespace plumb::mpi {

// A host's datatype, flattened at its first use. Lives until the program frees the type; the core
// keeps the layout of a pending operation alive.
struct Datatype {
  // For the hot paths. Both are 0 unless items are gapless and start at their address.
  std::uint32_t dense_bytes = 0;
  std::uint32_t dense_elements = 0;  // Also 0 unless the data is all of `element`.
  core::Element element = core::Element::byte;

  bool predefined = false;
  // Holds a predefined type that the core has no arithmetic for, described as bytes.
  bool opaque = false;
  core::LayoutPtr layout;
};

// The datatypes that one-sided calls have used, by handle. Thread-safe: the lock of `types_` also
// serialises the changes of `cache_`. The host calls evict() under its own locks, so that lock is
// never held across a call of the host.
class DatatypeTable {
 public:
  // For the hot paths: takes no lock, and knows only what find() has seen.
  [[gnu::always_inline]] const Datatype* cached(MPI_Datatype handle) const {
    return cache_.find(handle);
  }

  Result<const Datatype*> find(MPI_Datatype handle);

  // Once the host has ended, and its handles mean nothing.
  void clear();

 private:
  const Datatype* known(MPI_Datatype handle);
  Result<const Datatype*> add(MPI_Datatype handle, Datatype flat);
  static int evict(MPI_Datatype handle, int keyval, void* table, void* state);

  HandleCache<MPI_Datatype, const Datatype> cache_;
  Synchronized<std::unordered_map<MPI_Datatype, Datatype>> types_;
  Keyval keyval_;
};

}  // namespace plumb::mpi
