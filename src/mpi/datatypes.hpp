#pragma once

#include <cstdint>

#include "datatype/layout.hpp"
#include "mpi/handle_cache.hpp"
#include "mpi/host.hpp"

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

// Holds the types that find_datatype() has seen.
inline constinit HandleCache<MPI_Datatype, const Datatype> datatype_cache;

Result<const Datatype*> find_datatype(MPI_Datatype type);

// Once the host has ended, and its handles mean nothing.
void forget_datatypes();

}  // namespace plumb::mpi
