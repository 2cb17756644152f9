#include "tests/fuzz/fuzz.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  plumb::core::fuzz(std::as_bytes(std::span(data, size)));
  return 0;
}
