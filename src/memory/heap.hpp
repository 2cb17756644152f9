#pragma once

#include <cstdint>
#include <optional>

#include "base/bytes.hpp"
#include "base/settings.hpp"
#include "base/status.hpp"
#include "memory/segment.hpp"

// The memory behind plumb_alloc and MPI_Alloc_mem. It lies in one shared file, so that peers can
// map a window that is created over it. Every function is thread-safe.

namespace plumb::core {

// Never null, also for 0 bytes. Meets `hints.alignment`, and as much of the preferred one as it
// can.
Result<void*> heap_allocate(std::uint64_t bytes, const Hints& hints);

// Code::base if `pointer` is not a live allocation.
Status heap_free(void* pointer);

// Whether `pointer` lies in the heap's memory, allocated or not.
bool heap_contains(const void* pointer);

// The allocation that holds all of `buffer`, or nothing. Observers will hear before its pages go.
Bytes heap_lend(ConstBytes buffer);

class HeapObserver {
 public:
  // Called by a thread that is in heap_free(), which holds none of the heap's locks but the one for
  // its observers. heap_lend() no longer finds the memory.
  virtual void releasing(ConstBytes memory) = 0;

 protected:
  ~HeapObserver() = default;
};
void heap_add_observer(HeapObserver& observer);
void heap_remove_observer(HeapObserver& observer);

// A mapped piece of the heap's file. Its place in the file is never used for another chunk, so a
// peer's stale mapping cannot reach live data.
struct HeapChunk {
  FileKey file;
  std::uint64_t offset = 0;  // In the file; a multiple of the page size.
  std::uint64_t bytes = 0;
  std::uint64_t address = 0;  // In this process.
};

// The chunk that holds all of [address, address + bytes), if one does and peers can map it.
std::optional<HeapChunk> heap_chunk_of(const void* address, std::uint64_t bytes);

}  // namespace plumb::core
