#pragma once

#include <cstdint>
#include <memory>
#include <set>

#include "memory/heap.hpp"
#include "memory/segment.hpp"

namespace plumb::core {

// The chunks of peers' heaps that one window has mapped. They stay until the window goes, since
// another thread may be using one. Windows share a chunk's mapping.
class PeerHeaps {
 public:
  // Where this process can address the `bytes` at the owner's `address`. Null if the chunk cannot
  // be mapped, or too many are: the caller then takes a slower route.
  std::byte* map(const HeapChunk& chunk, std::uint64_t address, std::uint64_t bytes);

 private:
  std::set<std::shared_ptr<const Mapping>> mappings_;
};

}  // namespace plumb::core
