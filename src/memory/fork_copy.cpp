#include "memory/fork_copy.hpp"

#include <sys/mman.h>
#include <sys/stat.h>

#include "memory/sparse_reader.hpp"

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
  // Not from the mapping: reading there would make the pages that nobody has touched.
  if (copy.ok() && SparseReader(fd).read(offset, {copy->data(), bytes}))
    snapshot_ = std::move(*copy);
}

void ForkCopy::replace(Bytes shared) {
  if (snapshot_.data() != nullptr && snapshot_.move_to(shared.data())) return;
  // fork cannot be failed from here. Only a kernel that is out of memory refuses this.
  static_cast<void>(::mmap(shared.data(), shared.size(), PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_FIXED | MAP_NORESERVE, fd_,
                           static_cast<off_t>(offset_)));
}

}  // namespace plumb::core
