#pragma once

#include <cstdint>

// What the calls on a window take, apart from operations.

namespace plumb::core {

enum class Flavor : std::uint8_t { allocated, shared, created, dynamic };
enum class FrontDoor : std::uint8_t { native, mpi };
enum class LockKind : std::uint8_t { shared, exclusive };

// MPI's assertions. Only an observer uses the last three.
struct Assertions {
  bool no_check = false;
  bool no_succeed = false;
  bool no_precede = false;
  bool no_store = false;
  bool no_put = false;
};

}  // namespace plumb::core
