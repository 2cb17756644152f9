#pragma once

#include <map>

#include "memory/heap.hpp"
#include "transports/transport.hpp"

namespace plumb::core {

class Engine;

// The memory whose end plumb sees: that of windows, and the heap's. It tells the engine's
// transports of each end before the pages go. Under the engine's lock.
class LastingRanges final : public LastingMemory, private HeapObserver {
 public:
  // Neither of these two under the lock.
  explicit LastingRanges(Engine& engine);
  ~LastingRanges();
  LastingRanges(const LastingRanges&) = delete;
  LastingRanges& operator=(const LastingRanges&) = delete;

  // Ranges may overlap. `owner` only tells them apart.
  void add(const void* owner, Bytes memory);
  void remove(const void* owner, Bytes memory);
  void remove_all(const void* owner);
  // The program may have put other pages there.
  void distrust(ConstBytes memory);

  Bytes around(ConstBytes buffer) const override;

 private:
  struct Range {
    const void* owner;
    Bytes memory;
  };

  void releasing(ConstBytes memory) override;

  Engine& engine_;
  std::multimap<std::uintptr_t, Range> ranges_;  // By address.
};

}  // namespace plumb::core
