#pragma once

#include <cstddef>

#include "base/status.hpp"
#include "memory/segment.hpp"

namespace plumb::core {

inline constexpr std::size_t kBounceBytes = 512 * kKiB;

// This thread's page-aligned buffer for copies that cannot use the program's memory as it lies.
// Made at first use, and reused until the thread ends.
inline Result<Bytes> bounce_buffer() {
  thread_local Mapping buffer;
  if (buffer.data() == nullptr) {
    PLUMB_LET(made, Mapping::anonymous(kBounceBytes, page_alignment()));
    buffer = std::move(made);
  }
  return Bytes(buffer.data(), kBounceBytes);
}

}  // namespace plumb::core
