#pragma once

#include <mpi.h>

#include <cstddef>
#include <cstdint>
#include <vector>

// MPI's predefined types and operations, restated from the standard one value at a time. It shares
// nothing with plumb's kernels, so that it can judge them.

namespace mpitest {

// The standard's groups of types, which decide the legal operations. Each is a bit.
enum TypeGroup : std::uint8_t {
  kText = 1,  // Only moved, never reduced.
  kCInteger = 2,
  kOtherInteger = 4,  // Fortran's, and the multi-language ones.
  kFloating = 8,
  kComplex = 16,
  kLogical = 32,
  kByte = 64,
  kPair = 128,
};

enum class Format : std::uint8_t { signed_integer, unsigned_integer, real, long_double };

struct Field {
  Format format;
  std::size_t size;
  std::size_t offset = 0;

  bool integral() const { return format < Format::real; }
  // An integer is extended to 64 bits as it is read, and cut as it is written.
  std::uint64_t bits(const unsigned char* element) const;
  void set_bits(unsigned char* element, std::uint64_t bits) const;
  long double number(const unsigned char* element) const;
  void set_number(unsigned char* element, long double number) const;
};

struct Predefined {
  const char* name;
  MPI_Datatype handle;
  TypeGroup group;
  std::size_t extent;
  std::size_t alignment;
  std::vector<Field> fields;  // Two in a complex number or a pair.
};

struct Reduction {
  const char* name;
  MPI_Op handle;
  unsigned groups;  // Those for which it is defined.
};

// Both need MPI to be initialised.
const std::vector<Predefined>& predefined_types();
const std::vector<Reduction>& reductions();

// Changes the fields of the element at `cell` as an accumulate of the one at `operand` does.
void reduce(const Predefined& type, MPI_Op op, const unsigned char* operand, unsigned char* cell);

}  // namespace mpitest
