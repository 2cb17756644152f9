#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <cstring>
#include <vector>

namespace mpitest {

using Bytes = std::vector<unsigned char>;

// Pseudo-random, and the same on every rank for the same seed.
Bytes noise(std::size_t size, std::uint64_t seed);

// Names the first byte that differs, where GoogleTest would print both buffers.
testing::AssertionResult same_bytes(const Bytes& actual, const Bytes& expected);

inline bool aligned(const void* pointer, std::uintptr_t alignment) {
  return reinterpret_cast<std::uintptr_t>(pointer) % alignment == 0;
}

template <class T>
T load(const void* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <class T>
void store(void* to, const T& value) {
  std::memcpy(to, &value, sizeof value);
}

template <class T>
Bytes bytes_of(const std::vector<T>& values) {
  Bytes bytes(values.size() * sizeof(T));
  if (!bytes.empty()) std::memcpy(bytes.data(), values.data(), bytes.size());
  return bytes;
}

inline Bytes ints(const std::vector<int>& values) { return bytes_of(values); }

}  // namespace mpitest
