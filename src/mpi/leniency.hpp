#pragma once

#include "mpi/host.hpp"
#include "window/access/leniency.hpp"

// The adapter carries out an erroneous call if any host does. docs/mpi.md has the cases.

namespace plumb::mpi {

// Under MPICH, what its own tests expect to fail stays refused.
template <class Host = Abi>
inline constexpr bool kRefusesAsMpich = requires {
  Host::kTestsItsErrors;
};

inline core::Violations tolerated_violations() {
  core::Violations tolerated;
  tolerated.set();
  if constexpr (kRefusesAsMpich<>) {
    using enum core::Violation;
    for (const core::Violation tested :
         {operation_without_epoch, lock_in_start_epoch, repeated_lock, repeated_start,
          complete_without_start, free_in_lock_or_start}) {
      tolerated.reset(static_cast<std::size_t>(tested));
    }
  }
  return tolerated;
}

}  // namespace plumb::mpi
