// Part of each plugin that has a private C++ runtime. The other forms of `new` and `delete` call
// these.

#include "transports/plugin/allocator.hpp"

#include <algorithm>
#include <atomic>
#include <cstdlib>

namespace {

using plumb::core::Allocator;

void* allocate_early(std::size_t bytes, std::align_val_t alignment) {
  void* block = nullptr;
  const std::size_t boundary = std::max(static_cast<std::size_t>(alignment), sizeof block);
  if (posix_memalign(&block, boundary, bytes) != 0) throw std::bad_alloc();
  return block;
}

// For the constructors of the plugin's globals, which run before the loader can lend anything.
constexpr Allocator kEarlyAllocator{
    [](std::size_t bytes) {
      return allocate_early(bytes, std::align_val_t{alignof(std::max_align_t)});
    },
    allocate_early,
    [](void* block) noexcept { std::free(block); },
    [](void* block, std::align_val_t) noexcept { std::free(block); },
};

// Relaxed: it points to a constant, and each thread comes here after the loader has set it.
constinit std::atomic<const Allocator*> allocator_in_use{&kEarlyAllocator};

const Allocator& in_use() { return *allocator_in_use.load(std::memory_order_relaxed); }

}  // namespace

void plumb_plugin_use_allocator(const Allocator* allocator) {
  const Allocator* early = &kEarlyAllocator;
  allocator_in_use.compare_exchange_strong(early, allocator, std::memory_order_relaxed);
}

void* operator new(std::size_t bytes) { return in_use().allocate(bytes); }
void operator delete(void* block) noexcept { in_use().release(block); }
void operator delete(void* block, std::size_t /*bytes*/) noexcept { in_use().release(block); }

void* operator new(std::size_t bytes, std::align_val_t alignment) {
  return in_use().allocate_aligned(bytes, alignment);
}
void operator delete(void* block, std::align_val_t alignment) noexcept {
  in_use().release_aligned(block, alignment);
}
void operator delete(void* block, std::size_t /*bytes*/, std::align_val_t alignment) noexcept {
  in_use().release_aligned(block, alignment);
}
