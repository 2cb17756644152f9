#pragma once

#include <cstring>

#include "base/alignment.hpp"

namespace plumb::core {

// Bytes that start at a multiple of 4096, and repeat with no short period.
class PatternBuffer {
 public:
  PatternBuffer(std::size_t size, std::uint32_t seed) : size_(size), storage_(size + 4096) {
    std::byte* bytes = at(0);
    for (std::size_t i = 0; i < size; ++i) {
      seed = seed * 1664525 + 1013904223;
      bytes[i] = static_cast<std::byte>(seed >> 24);
    }
  }

  std::byte* at(std::size_t offset) {
    return storage_.data() + Alignment::exactly<4096>().padding(address_of(storage_.data())) +
           offset;
  }
  bool same_as(PatternBuffer& other) { return std::memcmp(at(0), other.at(0), size_) == 0; }

 private:
  std::size_t size_;
  ByteString storage_;
};

}  // namespace plumb::core
