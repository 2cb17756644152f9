#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "datatype/element.hpp"

// Every pointer here is aligned for its element, and the caller excludes other updates. An element
// of up to 8 bytes is stored whole, since programs poll such cells. Padding is never touched.

namespace plumb::core {

// target = target op operand, over `rows` rows of `columns` elements.
using ReduceKernel = void (*)(void* target, std::int64_t target_stride, const void* operand,
                              std::int64_t operand_stride, std::size_t columns, std::size_t rows);

// The best for this processor. Null where supports() is false.
ReduceKernel reduce_kernel(Element element, Op op);

// One element: stores the old value in `fetched` unless that is null, then applies the operation.
// `operand` is not read by no_op, and may be the same buffer as `fetched`.
using UpdateKernel = void (*)(void* target, const void* operand, void* fetched);

// An inline table look-up. Null where supports() is false.
UpdateKernel update_kernel(Element element, Op op);

// One comparable element. `fetched` may be the same buffer as `operand` or `compare`. Inline.
void compare_and_swap(Element element, void* target, const void* operand, const void* compare,
                      void* fetched);

// The vector instructions in use, such as "avx2".
std::string_view instruction_set();

}  // namespace plumb::core
