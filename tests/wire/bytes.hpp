#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include "base/bytes.hpp"

namespace plumb::core {

// Pairs of hexadecimal digits, with spaces anywhere between pairs.
inline ByteString hex_bytes(std::string_view text) {
  ByteString bytes;
  for (std::size_t at = text.find_first_not_of(' '); at < text.size();
       at = text.find_first_not_of(' ', at + 2)) {
    bytes.push_back(static_cast<std::byte>(std::stoi(std::string(text.substr(at, 2)), {}, 16)));
  }
  return bytes;
}

// A copy of some bytes at `offset` into a heap block that ends where they do, so that a typed load
// or a read past the end shows under a sanitizer or on a strict processor.
class Shifted {
 public:
  Shifted(ConstBytes bytes, std::size_t offset) : block_(offset + bytes.size()), offset_(offset) {
    std::copy(bytes.begin(), bytes.end(), view().begin());
  }
  Bytes view() { return Bytes(block_).subspan(offset_); }

 private:
  ByteString block_;
  std::size_t offset_;
};

inline constexpr std::size_t kOffsets = 16;

}  // namespace plumb::core
