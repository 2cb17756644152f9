// Part of <plumb/plumb.hpp>.

#pragma once

#include <plumb/plumb.h>

#include <algorithm>
#include <cstddef>
#include <new>
#include <plumb/cxx/buffer.hpp>
#include <plumb/cxx/error.hpp>

namespace plumb {

// A standard allocator over plumb_alloc(). Its memory is aligned to the largest of `Alignment`,
// alignof(T) and plumb's default, and a window over it is as fast as an allocated one.
template <class T, std::size_t Alignment = 1>
class allocator {
  static_assert(Alignment != 0 && (Alignment & (Alignment - 1)) == 0 &&
                    Alignment <= std::size_t{1} << 30,
                "an alignment is a power of two up to 1 GiB");

 public:
  using value_type = T;
  template <class U>
  struct rebind {
    using other = allocator<U, Alignment>;
  };

  allocator() = default;
  template <class U>
  allocator(const allocator<U, Alignment>& /*other*/) noexcept {}

  [[nodiscard]] T* allocate(std::size_t count) {
    void* memory = nullptr;
    const plumb_status status =
        plumb_alloc(detail::bytes_of<T>(count), std::max(Alignment, alignof(T)), nullptr, &memory);
    if (status == PLUMB_ERR_NO_MEMORY) throw std::bad_alloc();
    check(status);
    return static_cast<T*>(memory);
  }

  void deallocate(T* memory, std::size_t /*count*/) noexcept {
    detail::check_or_abort(plumb_free(memory));
  }

  template <class U>
  bool operator==(const allocator<U, Alignment>& /*other*/) const noexcept {
    return true;
  }
};

}  // namespace plumb
