#pragma once

#include "memory/memory_areas.hpp"

// What write protection cannot hold off while pages are replaced.

namespace plumb::core {

// Whether `pages`, which lie in `area`, may hold a thread's stack or control block. The kernel
// writes there unasked, and ends the process if it cannot; and the moving thread would wait for
// itself.
bool holds_thread_state(AddressRange pages, const MemoryArea& area);

// Whether `pages` start with the state of one of glibc's malloc arenas. The child of a fork resets
// that before any handler has made its pages private.
bool starts_with_malloc_arena(AddressRange pages);

// Whether a device may hold pages of this process, and would go on using the old ones.
bool may_have_pinned_pages();

}  // namespace plumb::core
