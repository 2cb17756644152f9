#pragma once

#include <bit>
#include <cstdint>
#include <type_traits>

#include "datatype/element_types.hpp"
#include "kernels/cell.hpp"
#include "kernels/reduce.hpp"

// What each operation does to one element. Private to the kernels.

namespace plumb::core {

template <std::size_t kBytes>
using UnsignedOfSize = std::tuple_element_t<
    std::countr_zero(kBytes),
    std::tuple<std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t, Uint128>>;

// The type that a kernel computes in. Unsigned wherever the sign makes no difference: overflow then
// wraps, a bool may hold any byte, and elements of one size share their code.
template <class T, Op kOp>
using Computed =
    std::conditional_t<kIsReal<T> || kIsComplex<T> || kIsLocated<T> || kOp == Op::min ||
                           kOp == Op::max,
                       T, UnsignedOfSize<(sizeof(T) > sizeof(Uint128) ? 1 : sizeof(T))>>;

// A comparison with NaN is false, so it leaves the target as it is.
template <Op kOp, class T>
[[gnu::always_inline]] inline T combine(const T& target, const T& operand) {
  if constexpr (kOp == Op::sum) {
    return static_cast<T>(target + operand);
  } else if constexpr (kOp == Op::prod && kIsInteger<T>) {
    return static_cast<T>(1U * target * operand);  // Narrow types would be promoted to signed.
  } else if constexpr (kOp == Op::prod) {
    return target * operand;
  } else if constexpr (kOp == Op::min) {
    return operand < target ? operand : target;
  } else if constexpr (kOp == Op::max) {
    return operand > target ? operand : target;
  } else if constexpr (kOp == Op::land) {
    return static_cast<T>(static_cast<T>(target != 0) & static_cast<T>(operand != 0));
  } else if constexpr (kOp == Op::lor) {
    return static_cast<T>((target | operand) != 0);
  } else if constexpr (kOp == Op::lxor) {
    return static_cast<T>((target != 0) != (operand != 0));
  } else if constexpr (kOp == Op::band) {
    return static_cast<T>(target & operand);
  } else if constexpr (kOp == Op::bor) {
    return static_cast<T>(target | operand);
  } else if constexpr (kOp == Op::bxor) {
    return static_cast<T>(target ^ operand);
  } else if constexpr (kOp == Op::minloc || kOp == Op::maxloc) {
    const bool better =
        kOp == Op::minloc ? operand.value < target.value : operand.value > target.value;
    const bool earlier = operand.value == target.value && operand.index < target.index;
    return better || earlier ? operand : target;
  } else {
    static_assert(kOp == Op::replace);
    return operand;
  }
}

// Padding is left alone: a window may end with a pair's last field.
template <class T>
[[gnu::always_inline]] inline T load_element(const T* from) {
  if constexpr (kIsPadded<T>) {
    return {from->value, from->index};
  } else {
    return *from;
  }
}

template <class T>
[[gnu::always_inline]] inline void store_element(T* to, const T& element) {
  if constexpr (kIsPadded<T>) {
    to->value = element.value;
    to->index = element.index;
  } else if constexpr (std::is_class_v<T> && sizeof(T) == sizeof(std::uint64_t)) {
    store_cell(to, std::bit_cast<std::uint64_t>(element));  // Both halves at once.
  } else {
    *to = element;
  }
}

// The table of `Choose().operator()<Type, op>()` wherever the operation is defined.
template <class Kernel, class Choose>
constexpr KernelTable<Kernel> kernel_table() {
  return element_table([]<Element kElement>() {
    const auto entry = []<Op kOp>() -> Kernel {
      using T = TypeOf<kElement>;
      if constexpr (defined_for<T>(kOp)) {
        return Choose().template operator()<Computed<T, kOp>, kOp>();
      } else {
        return nullptr;
      }
    };
    return [&]<std::size_t... kIndex>(std::index_sequence<kIndex...>) {
      return std::array{entry.template operator()<static_cast<Op>(kIndex)>()...};
    }
    (std::make_index_sequence<kOpCount>());
  });
}

}  // namespace plumb::core
