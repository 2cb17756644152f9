#pragma once

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/bytes.hpp"

namespace plumb::core {

// Copies ascending ranges of a shared file to zeroed memory, and leaves out the holes, so that
// pages that nobody has touched cost nothing at either end. It writes no other memory but errno.
class SparseReader {
 public:
  explicit SparseReader(int fd) : fd_(fd) {}

  [[nodiscard]] bool read(std::uint64_t offset, Bytes into) {
    const auto first = static_cast<off_t>(offset);
    const auto end = static_cast<off_t>(offset + into.size());
    if (into.size() <= kMostUnsoughtBytes) data_end_ = std::max(data_end_, end);
    for (off_t at = first; at < end;) {
      if (at >= data_end_) {
        at = ::syscall(SYS_lseek, fd_, at, SEEK_DATA);
        if (at < 0) return errno == ENXIO;
        if (at >= end) break;
        data_end_ = ::syscall(SYS_lseek, fd_, at, SEEK_HOLE);
        if (data_end_ <= at) return false;
      }
      const off_t wanted = std::min(data_end_, end) - at;
      ::syscall(SYS_madvise, &into[at - first], wanted, kPopulateWrite);  // Saves a fault a page.
      const long bytes = ::syscall(SYS_pread64, fd_, &into[at - first], wanted, at);
      if (bytes <= 0) return false;
      at += bytes;
    }
    return true;
  }

 private:
  static constexpr long kPopulateWrite = 23;  // MADV_POPULATE_WRITE, which older headers lack.
  // Seeking a hole walks all the data before it, however little of that is wanted.
  static constexpr std::uint64_t kMostUnsoughtBytes = 64 * kKiB;

  int fd_;
  off_t data_end_ = 0;
};

}  // namespace plumb::core
