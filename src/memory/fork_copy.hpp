#pragma once

#include <cstdint>

#include "memory/segment.hpp"

namespace plumb::core {

// fork leaves a mapping of a shared file shared, so this makes the child's copy of one. It is made
// before the fork, since the parent writes on at once, and put in its place by the child.
class ForkCopy {
 public:
  enum class Kind : std::uint8_t {
    snapshot,  // As fork copies private memory, but paid for at once.
    on_write,  // Free, but a page shows the parent's stores until the child writes to it.
  };

  // Most children only go on to exec, so a fork must not double a large program's memory.
  static constexpr std::uint64_t kMostSnapshotBytes = 256 * kMiB;
  static Kind kind_for(int fd);

  // Of a range of the file. A snapshot that the system refuses becomes a copy on write.
  ForkCopy(Kind kind, int fd, std::uint64_t offset, std::uint64_t bytes);

  // In the child, while the file is open. `shared` maps that range.
  void replace(Bytes shared);

 private:
  int fd_;
  std::uint64_t offset_;
  Mapping snapshot_;
};

}  // namespace plumb::core
