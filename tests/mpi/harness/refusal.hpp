#pragma once

#include <functional>
#include <string>
#include <vector>

#include "harness/window.hpp"

namespace mpitest {

// Whether the adapter refuses what MPICH's own error tests expect to fail. Under other hosts it
// carries those calls out, which tests/mpi/tolerance checks.
#ifdef MPICH_VERSION
inline constexpr bool kRefusesAsMpich = true;
#else
inline constexpr bool kRefusesAsMpich = false;
#endif

// How a call ended.
struct Outcome {
  explicit Outcome(int code);

  testing::AssertionResult is(int expected_class) const;
  // Refused, with each of `words` in the message.
  testing::AssertionResult says(const std::vector<std::string>& words) const;

  int error_class = MPI_SUCCESS;
  std::string message;
};

// Errors stay fatal everywhere else, so that no test need check the calls that should succeed.
Outcome attempt(const Window& window, const std::function<int()>& call);
// For calls that report to the job's communicator, or to none.
Outcome attempt(const Job& job, const std::function<int()>& call);

// For an operation on `rank` in a passive epoch. Only the target knows the regions of a dynamic
// window, so there the refusal may come with the flush.
Outcome attempt_at_target(const Job& job, const Window& window, int rank,
                          const std::function<int()>& operation);

}  // namespace mpitest

#define EXPECT_REFUSED(where, error_class, call) \
  EXPECT_TRUE(attempt((where), [&] { return (call); }).is(error_class))
