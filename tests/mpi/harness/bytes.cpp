#include "harness/bytes.hpp"

#include <algorithm>
#include <random>

namespace mpitest {

Bytes noise(std::size_t size, std::uint64_t seed) {
  std::minstd_rand random(seed * 2654435761U + 1);
  Bytes bytes(size);
  for (unsigned char& byte : bytes) byte = static_cast<unsigned char>(random() >> 8);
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
