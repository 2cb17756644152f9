#pragma once

#include <vector>

#include "harness/bytes.hpp"
#include "harness/handles.hpp"

namespace mpitest {

struct Specimen {
  const char* name;
  Type type;
};

// Types from every constructor. Each holds kIntsPerSpecimen ints, and no two of its repetitions
// overlap.
inline constexpr int kIntsPerSpecimen = 12;
std::vector<Specimen> specimens();

// Noise that has room for `count` of `type`, with a margin. The host's MPI_Pack and MPI_Unpack say
// which of its bytes the type means.
class TypedBuffer {
 public:
  TypedBuffer(MPI_Datatype datatype, int repetitions, std::uint64_t seed);

  unsigned char* start() { return bytes.data() + start_offset; }
  Bytes packed();
  void unpack(const Bytes& data);

  MPI_Datatype type;
  int count;
  MPI_Aint start_offset = 0;  // Of the type's displacement 0 in `bytes`.
  Bytes bytes;
};

}  // namespace mpitest
