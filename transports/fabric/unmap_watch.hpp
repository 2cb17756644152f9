#pragma once

#include <array>
#include <atomic>
#include <mutex>
#include <vector>

#include "base/bytes.hpp"
#include "base/descriptor.hpp"
#include "memory/segment.hpp"

namespace plumb::core::fabric {

// Learns from the kernel, by a userfaultfd, when the program's private memory loses its pages:
// through munmap, mremap, madvise, brk or an mmap over it. No code is patched. Thread-safe.
//
// libfabric's own such monitor asks for the faults of missing pages too and leaves them unanswered,
// so a program hangs once realloc has grown a buffer that was sent. This one asks for faults on
// write-protected pages, and protects none.
//
// A call that unmaps waits until a thread has read of it. That thread, and so this object, lasts as
// long as the process.
class UnmapWatch {
 public:
  // Null if the kernel cannot do it. Linux 5.11 can, unless a container forbids it.
  static UnmapWatch* of_this_process();

  // Whether changes to all of `memory` will be reported from now on.
  bool watch(ConstBytes memory);

  // False while some thread is in a call whose change is still to be reported. Another thread may
  // have been given the same addresses by then.
  bool is_current() const;

  // `seen` counts the changes that the caller knows of, from 0.
  bool has_changes(std::uint64_t seen) const {
    return count_.load(std::memory_order_relaxed) != seen;  // A hint.
  }
  // If there were too many to keep, it gives all of memory.
  std::vector<ConstBytes> take_changes(std::uint64_t& seen);
  // Readable from a change until take_changes().
  int bell() const { return bell_.get(); }

 private:
  static constexpr std::size_t kKeptChanges = 256;

  // The mappings around a buffer if they are anonymous and writable, and otherwise the buffer.
  struct Area {
    ConstBytes memory;
    bool anonymous = false;
  };
  static Area read_area_around(ConstBytes memory);

  bool start();
  bool subscribe(ConstBytes pages) const;
  Area area_around(ConstBytes memory);
  void read_events();

  Descriptor events_;
  Descriptor bell_;
  Mapping probe_;

  std::mutex areas_mutex_;
  std::array<Area, 16> areas_{};  // The latest that were looked up.
  std::size_t looked_up_ = 0;
  std::size_t refusals_ = 0;

  // Whoever holds it must not allocate or free, which could wait for the thread.
  std::mutex changes_mutex_;
  std::array<ConstBytes, kKeptChanges> changes_{};
  std::atomic<std::uint64_t> count_ = 0;  // Changes under the mutex.
};

}  // namespace plumb::core::fabric
