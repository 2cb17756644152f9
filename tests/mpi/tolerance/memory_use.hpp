#pragma once

#include <malloc.h>

#include <cstddef>
#include <fstream>
#include <string>

namespace tolerance {

// What malloc has handed out since this was made. A sanitizer's allocator reports nothing.
class MemoryUse {
 public:
  bool grew_less_than(std::size_t bytes) const { return in_use() < before_ + bytes; }

 private:
  static std::size_t in_use() {
    const struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
  }

  std::size_t before_ = in_use();
};

// How far the resident memory has risen above what it was when this was made.
class PeakMemory {
 public:
  PeakMemory() {
    std::ofstream("/proc/self/clear_refs") << "5";  // Resets the peak.
    before_ = peak();
  }

  // A sanitizer keeps freed memory, and has a shadow of all.
  bool grew_less_than(std::size_t bytes) const {
    return mallinfo2().arena == 0 || peak() < before_ + bytes;
  }

 private:
  static std::size_t peak() {
    std::ifstream status("/proc/self/status");
    std::string word;
    while (status >> word && word != "VmHWM:") {
    }
    std::size_t kibibytes = 0;
    status >> kibibytes;
    return kibibytes * 1024;
  }

  std::size_t before_ = 0;
};

}  // namespace tolerance
