#pragma once

#include <cstdint>

// What the calls on a window take, apart from operations.

namespace plumb::core {

enum class Flavor : std::uint8_t { allocated, shared, created, dynamic };
enum class LockKind : std::uint8_t { shared, exclusive };

// MPI's assertions, as far as plumb uses them.
struct Assertions {
  bool no_check = false;
  bool no_succeed = false;
};

}  // namespace plumb::core
