#pragma once

#include <string>
#include <vector>

#include "harness.hpp"

// What every operation gives on every type, worked out in plain C++ and not by plumb.

namespace plumb::test {

// More than the widest vector of bytes, and no multiple of any.
inline constexpr std::int64_t kReductionCount = 67;

struct Reduction {
  std::string name;
  plumb_type type;
  plumb_op op;
  std::int64_t size;
  std::int64_t alignment;
  bool (*equal)(const void* one, const void* other);  // By value: padding is free.
  // kReductionCount elements each.
  Data before;
  Data operands;
  Data after;
};

// Every pair of a type and an operation that MPI defines.
const std::vector<Reduction>& all_reductions();

}  // namespace plumb::test
