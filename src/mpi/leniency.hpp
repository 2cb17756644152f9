#pragma once

#include "mpi/host.hpp"

// The adapter carries out an erroneous call if any host does. docs/mpi.md has the cases.

namespace plumb::mpi {

// Under MPICH, what its own tests expect to fail stays refused.
template <class Host = Abi>
inline constexpr bool kRefusesAsMpich = requires {
  Host::kTestsItsErrors;
};

}  // namespace plumb::mpi
