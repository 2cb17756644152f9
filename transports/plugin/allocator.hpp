#pragma once

#include <cstddef>
#include <new>

namespace plumb::core {

// A module's `new` and `delete`. Objects pass between a plugin and the core, whose C++ runtimes may
// differ, so the loader lends the plugin its own. That also puts the plugin under the core's
// new-handler.
struct Allocator {
  void* (*allocate)(std::size_t) = &::operator new;
  void* (*allocate_aligned)(std::size_t, std::align_val_t) = &::operator new;
  void (*release)(void*) noexcept = &::operator delete;
  void (*release_aligned)(void*, std::align_val_t) noexcept = &::operator delete;
};

}  // namespace plumb::core

// Defined by a plugin that has a private C++ runtime. `allocator` must last, and the first one
// stays. What the plugin's globals have allocated by then must never be freed.
extern "C" [[gnu::visibility("default")]] void plumb_plugin_use_allocator(
    const plumb::core::Allocator* allocator);
