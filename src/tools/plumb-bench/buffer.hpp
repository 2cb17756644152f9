#pragma once

#include <cstdint>

#include "base/alignment.hpp"
#include "base/bytes.hpp"

namespace plumb::bench {

// Offsets count from such a boundary: the cliffs of memcpy depend on addresses modulo 4096.
inline constexpr core::Alignment kBoundary = core::Alignment::exactly<4096>();

// Zeros that start at a boundary, on the ordinary heap.
class Buffer {
 public:
  explicit Buffer(std::int64_t bytes)
      : storage_(static_cast<std::size_t>(bytes) + kBoundary.bytes()) {}

  std::byte* data() {
    return storage_.data() + kBoundary.padding(core::address_of(storage_.data()));
  }

 private:
  core::ByteString storage_;
};

}  // namespace plumb::bench
