#include "harness/bytes.hpp"

#include <algorithm>

namespace mpitest {

Bytes noise(std::size_t size, std::uint64_t seed) {
  Bytes bytes(size);
  // The top byte of a linear congruential generator, in a loop that is quick even unoptimised.
  std::uint64_t state = (seed + 1) * 0x9e3779b97f4a7c15U;
  for (unsigned char *next = bytes.data(), *end = next + size; next != end; ++next) {
    state = state * 6364136223846793005U + 1;
    *next = static_cast<unsigned char>(state >> 56);
  }
  return bytes;
}

testing::AssertionResult same_bytes(const Bytes& actual, const Bytes& expected) {
  if (actual == expected) return testing::AssertionSuccess();
  if (actual.size() != expected.size()) {
    return testing::AssertionFailure() << actual.size() << " bytes, not " << expected.size();
  }
  const auto [found, wanted] = std::mismatch(actual.begin(), actual.end(), expected.begin());
  return testing::AssertionFailure() << "byte " << found - actual.begin() << " of " << actual.size()
                                     << " is " << int{*found} << ", not " << int{*wanted};
}

}  // namespace mpitest
