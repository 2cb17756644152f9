#include "memory/fork_copy.hpp"

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

namespace plumb::core {

ForkCopy::Kind ForkCopy::kind_for(int fd) {
  struct stat facts {};
  const bool small = ::fstat(fd, &facts) == 0 &&
                     static_cast<std::uint64_t>(facts.st_blocks) * S_BLKSIZE <= kMostSnapshotBytes;
  return small ? Kind::snapshot : Kind::on_write;
}

ForkCopy::ForkCopy(Kind kind, int fd, std::uint64_t offset, std::uint64_t bytes)
    : fd_(fd), offset_(offset) {
  if (kind != Kind::snapshot) return;
  Result<Mapping> copy = Mapping::anonymous(bytes, {});
  if (copy.ok() && read_file_into(*copy)) snapshot_ = std::move(*copy);
}

// Not from the mapping: reading there would make the pages that nobody has touched.
bool ForkCopy::read_file_into(const Mapping& copy) const {
  const auto first = static_cast<off_t>(offset_);
  const auto end = static_cast<off_t>(offset_ + copy.size());
  for (off_t at = first; at < end;) {
    at = ::lseek(fd_, at, SEEK_DATA);
    if (at < 0) return errno == ENXIO;
    if (at >= end) break;
    const off_t hole = std::min(::lseek(fd_, at, SEEK_HOLE), end);
    if (hole <= at) return false;
    const ssize_t bytes = ::pread(fd_, copy.data() + (at - first), hole - at, at);
    if (bytes <= 0) return false;
    at += bytes;
  }
  return true;
}

void ForkCopy::replace(const Mapping& shared) {
  if (snapshot_.data() != nullptr && snapshot_.move_over(shared)) return;
  // fork cannot be failed from here. Only a kernel that is out of memory refuses this.
  static_cast<void>(::mmap(shared.data(), shared.size(), PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_FIXED | MAP_NORESERVE, fd_,
                           static_cast<off_t>(offset_)));
}

}  // namespace plumb::core
