#pragma once

#include <cstdint>
#include <vector>

#include "mpi/host.hpp"

namespace plumb::mpi {

// How the program made a datatype, whether by a plain or a large-count constructor.
class TypeContents {
 public:
  TypeContents() = default;
  TypeContents(const TypeContents&) = delete;
  TypeContents& operator=(const TypeContents&) = delete;
  // Frees the derived types that the host handed out.
  ~TypeContents();

  // Call once.
  Status read(MPI_Datatype type);

  int combiner() const { return combiner_; }
  // The constructor's numbers, in the order of its C signature.
  const std::vector<std::int64_t>& arguments() const { return arguments_; }
  const std::vector<MPI_Datatype>& items() const { return items_; }

 private:
  int combiner_ = MPI_COMBINER_NAMED;
  std::vector<std::int64_t> arguments_;
  std::vector<MPI_Datatype> items_;
  bool owns_items_ = true;
};

// Whether TypeContents gives a new handle at each use of a member, so that sharing cannot be seen.
bool members_are_copies();

// Named types, and those of MPI_Type_create_f90_*, are predefined and never freed.
bool is_predefined(int combiner);

}  // namespace plumb::mpi
