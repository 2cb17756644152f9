#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "datatype/element.hpp"
#include "kernels/cell.hpp"
#include "kernels/instruction_set.hpp"

// Every pointer here is aligned for its element, and the caller excludes other updates. An element
// of up to 8 bytes is stored whole, since programs poll such cells. Padding is never touched.

namespace plumb::core {

// target = target op operand, over `rows` rows of `columns` elements. Strides are in bytes.
using ReduceKernel = void (*)(void* target, std::int64_t target_stride, const void* operand,
                              std::int64_t operand_stride, std::size_t columns, std::size_t rows);

// One element: stores the old value in `fetched` unless that is null, then applies the operation.
// `operand` is not read by no_op, and may be the same buffer as `fetched`.
using UpdateKernel = void (*)(void* target, const void* operand, void* fetched);

// Constant-initialised, so that they serve other libraries' static constructors too.
template <class Kernel>
using KernelTable = std::array<std::array<Kernel, kOpCount>, kElementCount>;
extern const std::array<KernelTable<ReduceKernel>, kInstructionSetCount> kReduceKernels;
extern const KernelTable<UpdateKernel> kUpdateKernels;

// The best for this processor, or a narrower variant. Null where supports() is false.
inline ReduceKernel reduce_kernel(Element element, Op op,
                                  InstructionSet set = best_instruction_set()) {
  return kReduceKernels[static_cast<std::size_t>(set)][static_cast<std::size_t>(element)]
                       [static_cast<std::size_t>(op)];
}

// Null where supports() is false.
inline UpdateKernel update_kernel(Element element, Op op) {
  return kUpdateKernels[static_cast<std::size_t>(element)][static_cast<std::size_t>(op)];
}

template <class Cell>
[[gnu::always_inline]] inline void swap_cell_if_equal(void* target, const void* operand,
                                                      const void* compare, void* fetched) {
  const auto old = load_cell<Cell>(target);
  if (old == load_cell<Cell>(compare)) store_cell(target, load_cell<Cell>(operand));
  store_cell(fetched, old);
}

// One comparable element. `fetched` may be the same buffer as `operand` or `compare`.
inline void compare_and_swap(Element element, void* target, const void* operand,
                             const void* compare, void* fetched) {
  const std::size_t size = info_of(element).size;
  if (size == sizeof(std::uint64_t)) {
    swap_cell_if_equal<std::uint64_t>(target, operand, compare, fetched);
  } else if (size == sizeof(std::uint32_t)) {
    swap_cell_if_equal<std::uint32_t>(target, operand, compare, fetched);
  } else if (size == sizeof(std::uint16_t)) {
    swap_cell_if_equal<std::uint16_t>(target, operand, compare, fetched);
  } else if (size == sizeof(std::uint8_t)) {
    swap_cell_if_equal<std::uint8_t>(target, operand, compare, fetched);
  } else {
    swap_cell_if_equal<__uint128_t>(target, operand, compare, fetched);
  }
}

}  // namespace plumb::core
