#pragma once

#include <cstdint>
#include <optional>
#include <thread>

#include "base/bytes.hpp"
#include "window/operation.hpp"

namespace plumb::core {

// The lock of an epoch that has begun without it, and the epoch's first operation, which waits to
// travel with it. A window has one at most. Under the engine's lock.
struct DeferredLock {
  int rank = 0;
  bool exclusive = false;
  std::thread::id thread;  // Which called lock.

  std::optional<PlainOperation> operation;  // Its source and comparand lie in `operands`.
  std::uint64_t offset = 0;
  ByteString operands;
};

}  // namespace plumb::core
