#pragma once

#include <functional>

#include "model/program.hpp"

namespace mpitest::model {

// A legal program that still `fails`, and from which nothing more can be cut or made plainer. Asks
// about the same programs in the same order on every rank, so `fails` may be collective.
Program shrink(Program program, const std::function<bool(const Program&)>& fails);

}  // namespace mpitest::model
