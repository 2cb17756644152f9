#pragma once

#include "memory/memory_areas.hpp"

namespace plumb::core {

// Gives the child of a fork private copies of moved pages. Any of those may hold malloc's state or
// plumb's, and until install() the child sees the parent's stores there. So the list of copies has
// a mapping of its own, and hangs on the forking thread.
class ChildPages {
 public:
  // Before the fork. `areas` map the file `fd`. The pages of `ends` hold other objects than
  // windows, and are copied at once even if the rest is too much for that.
  static void prepare(int fd, MemoryAreas areas, std::vector<std::uintptr_t> ends);
  // In the child.
  static void install();
  // In the parent. Until install(), the C library in the child walks and resets objects such as
  // open files, which the parent's program must not free under it.
  static void await_child();
};

}  // namespace plumb::core
