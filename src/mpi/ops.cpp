#include "mpi/ops.hpp"

#include <array>
#include <utility>

namespace plumb::mpi {

Result<core::Op> OpTable::find(MPI_Op op) {
  if (const core::Op* known = cached(op)) return *known;
  using enum core::Op;
  static const std::array<std::pair<MPI_Op, core::Op>, core::kOpCount> kOps{{{MPI_NO_OP, no_op},
                                                                             {MPI_REPLACE, replace},
                                                                             {MPI_SUM, sum},
                                                                             {MPI_PROD, prod},
                                                                             {MPI_MIN, min},
                                                                             {MPI_MAX, max},
                                                                             {MPI_LAND, land},
                                                                             {MPI_LOR, lor},
                                                                             {MPI_LXOR, lxor},
                                                                             {MPI_BAND, band},
                                                                             {MPI_BOR, bor},
                                                                             {MPI_BXOR, bxor},
                                                                             {MPI_MINLOC, minloc},
                                                                             {MPI_MAXLOC, maxloc}}};
  for (const auto& row : kOps) {
    if (row.first != op) continue;
    const std::lock_guard lock(mutex_);
    cache_.insert(op, &row.second);
    return row.second;
  }
  return fail(Code::op, "the operation is not predefined; one-sided calls take no other");
}

}  // namespace plumb::mpi
