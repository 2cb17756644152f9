// The part of the hot paths that would only make their callers larger.

#include "window/window.hpp"

namespace plumb::core {

bool Window::try_accumulate_many(int rank, std::int64_t displacement, const void* source,
                                 void* result, std::uint64_t count, Element element, Op op) {
  const ElementInfo& info = info_of(element);
  std::uint64_t bytes = 0;
  if (count == 0 || !supports(element, op) || source == result ||
      __builtin_mul_overflow(count, info.size, &bytes)) {
    return false;
  }
  return try_update(rank, displacement, bytes, info.alignment,
                    address_of(source) | address_of(result), [&](std::byte* memory) {
                      if (result != nullptr) copy_elements(result, memory, bytes, element);
                      if (op != Op::no_op)
                        reduce_kernel(element, op)(memory, 0, source, 0, count, 1);
                    });
}

}  // namespace plumb::core
