#pragma once

#include <linux/capability.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <fstream>
#include <span>
#include <sstream>
#include <string>

// Memory for the tests, and what the kernel says of it.

namespace owntest {

inline const std::size_t kPage = static_cast<std::size_t>(::getpagesize());

// Private pages between two inaccessible ones, so that they are an area of their own.
class Pages {
 public:
  explicit Pages(std::size_t count)
      : bytes_(count * kPage),
        data_(static_cast<std::byte*>(::mmap(nullptr, bytes_ + 2 * kPage, PROT_NONE,
                                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)) +
              kPage) {
    ::mprotect(data_, bytes_, PROT_READ | PROT_WRITE);
  }
  Pages(const Pages&) = delete;
  Pages& operator=(const Pages&) = delete;
  ~Pages() { ::munmap(data_ - kPage, bytes_ + 2 * kPage); }

  std::byte* at(std::size_t page) const { return data_ + page * kPage; }
  std::span<std::byte> all() const { return {data_, bytes_}; }
  std::span<std::byte> span(std::size_t first, std::size_t count) const {
    return {at(first), count * kPage};
  }
  std::int64_t* word(std::size_t offset) const {
    return static_cast<std::int64_t*>(static_cast<void*>(data_ + offset));
  }

 private:
  std::size_t bytes_;
  std::byte* data_;
};

// Then write protection fails system calls instead of holding them up, as it does for most users.
inline bool drop_capabilities() {
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, 2> none{};
  return ::syscall(SYS_capset, &header, none.data()) == 0;
}

inline std::byte pattern_at(std::size_t index, int seed) {
  return static_cast<std::byte>(1 + (index + seed) % 251);
}

inline void fill(std::span<std::byte> memory, int seed = 0) {
  for (std::size_t i = 0; i < memory.size(); ++i) memory[i] = pattern_at(i, seed);
}

inline bool is_filled(std::span<const std::byte> memory, int seed = 0) {
  for (std::size_t i = 0; i < memory.size(); ++i) {
    if (memory[i] != pattern_at(i, seed)) return false;
  }
  return true;
}

// A letter for each page: 's' if it is shared, 'p' if private, and '-' if it is not mapped.
inline std::string sharing_of(std::span<const std::byte> memory) {
  const auto start = reinterpret_cast<std::uintptr_t>(memory.data()) / kPage;
  const auto stop = (reinterpret_cast<std::uintptr_t>(&memory.back()) + kPage) / kPage;
  std::string letters(stop - start, '-');
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    std::uintptr_t first = 0;
    std::uintptr_t end = 0;
    char dash = 0;
    std::string rights;
    std::istringstream(line) >> std::hex >> first >> dash >> end >> rights;
    for (auto page = std::max(first / kPage, start); page < std::min(end / kPage, stop); ++page) {
      letters[page - start] = rights.back();
    }
  }
  return letters;
}

}  // namespace owntest
