#pragma once

#include <functional>
#include <string>

#include "harness/job.hpp"
#include "model/program.hpp"

namespace mpitest::model {

struct Verdict {
  bool failed = false;   // On any rank.
  std::string mismatch;  // The first that this rank saw.
};

// Runs `program` on a new window and on a sequential model. Compares each result as soon as MPI
// promises it, and all memory after each epoch. Collective.
//
// The model leaves out the steps that it `forgets`: a planted fault.
Verdict execute(const Job& job, const Program& program,
                const std::function<bool(const Step&)>& forgets = nullptr);

}  // namespace mpitest::model
