#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace plumb::core {

using Bytes = std::span<std::byte>;
using ConstBytes = std::span<const std::byte>;
using ByteString = std::vector<std::byte>;

inline constexpr std::size_t kKiB = 1024;
inline constexpr std::size_t kMiB = 1024 * kKiB;
inline constexpr std::size_t kGiB = 1024 * kMiB;

inline std::uintptr_t address_of(const void* pointer) {
  return reinterpret_cast<std::uintptr_t>(pointer);
}

inline std::byte* pointer_to(std::uintptr_t address) {
  return reinterpret_cast<std::byte*>(address);
}

inline bool lies_within(ConstBytes part, ConstBytes whole) {
  const std::uintptr_t offset = address_of(part.data()) - address_of(whole.data());
  return offset <= whole.size() && part.size() <= whole.size() - offset;
}

// `base + offset` in integers, because MPI_BOTTOM and dynamic windows count from address 0, and
// pointer arithmetic on null is undefined.
inline std::byte* displaced(void* base, std::int64_t offset) {
  return pointer_to(address_of(base) + static_cast<std::uintptr_t>(offset));
}
inline const std::byte* displaced(const void* base, std::int64_t offset) {
  return pointer_to(address_of(base) + static_cast<std::uintptr_t>(offset));
}

}  // namespace plumb::core
