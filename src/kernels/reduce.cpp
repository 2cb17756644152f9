#include "kernels/reduce.hpp"

#include "kernels/copy.hpp"
#include "kernels/operations.hpp"

namespace plumb::core {
namespace {

template <class T, Op kOp>
[[gnu::always_inline]] inline void reduce_one(T* cell, const T* operand) {
  store_element(cell, combine<kOp>(load_element(cell), load_element(operand)));
}

// The one loop, which the compiler vectorises for each function that it is inlined into. Unrolling
// costs space, and only sums of floating-point numbers are common enough to earn it.
template <class T, Op kOp>
[[gnu::always_inline]] inline void reduce_rows(void* target, std::int64_t target_stride,
                                               const void* operand, std::int64_t operand_stride,
                                               std::size_t columns, std::size_t rows) {
  for (; rows != 0; --rows) {
    auto* cells = static_cast<T*>(target);
    const auto* operands = static_cast<const T*>(operand);
    if constexpr (kOp == Op::sum && std::is_floating_point_v<T>) {
#pragma GCC unroll 4
      for (std::size_t i = 0; i < columns; ++i) reduce_one<T, kOp>(cells + i, operands + i);
    } else {
      for (std::size_t i = 0; i < columns; ++i) reduce_one<T, kOp>(cells + i, operands + i);
    }
    target = displaced(target, target_stride);
    operand = displaced(operand, operand_stride);
  }
}

template <class T, Op kOp, class... Arguments>
void reduce_baseline(Arguments... arguments) {
  reduce_rows<T, kOp>(arguments...);
}

#if defined(__x86_64__)
template <class T, Op kOp, class... Arguments>
[[PLUMB_FOR_AVX2]] void reduce_avx2(Arguments... arguments) {
  reduce_rows<T, kOp>(arguments...);
}

template <class T, Op kOp, class... Arguments>
[[PLUMB_FOR_AVX512]] void reduce_avx512(Arguments... arguments) {
  reduce_rows<T, kOp>(arguments...);
}
#endif

void leave_alone(void* /*target*/, std::int64_t /*target_stride*/, const void* /*operand*/,
                 std::int64_t /*operand_stride*/, std::size_t /*columns*/, std::size_t /*rows*/) {}

template <std::size_t kSize>
void replace_rows(void* target, std::int64_t target_stride, const void* operand,
                  std::int64_t operand_stride, std::size_t columns, std::size_t rows) {
  copy_rows(target, target_stride, operand, operand_stride, columns * kSize, rows);
}

// A sum of complex numbers is a sum of twice as many reals.
template <ReduceKernel kSumOfReals>
void sum_parts(void* target, std::int64_t target_stride, const void* operand,
               std::int64_t operand_stride, std::size_t columns, std::size_t rows) {
  kSumOfReals(target, target_stride, operand, operand_stride, 2 * columns, rows);
}

// Wider variants cost compile time and space, so only these get them.
template <class T, Op kOp>
constexpr bool kGainsFromWidth =
    std::is_arithmetic_v<T> &&
    sizeof(T) <= sizeof(double) && kOp != Op::land&& kOp != Op::lor&& kOp != Op::lxor;

template <InstructionSet kSet>
struct ChooseReduce {
  template <class T, Op kOp>
  constexpr ReduceKernel operator()() const {
    if constexpr (kOp == Op::no_op) {
      return leave_alone;
    } else if constexpr (kOp == Op::replace && !kIsPadded<T>) {
      return replace_rows<sizeof(T)>;
    } else if constexpr (kOp == Op::sum && std::is_same_v<T, std::complex<double>>) {
      return sum_parts<ChooseReduce().template operator()<double, Op::sum>()>;
#if defined(__x86_64__)
    } else if constexpr (kSet == InstructionSet::avx512 && kGainsFromWidth<T, kOp>) {
      return reduce_avx512<T, kOp>;
    } else if constexpr (kSet == InstructionSet::avx2 && kGainsFromWidth<T, kOp>) {
      return reduce_avx2<T, kOp>;
#endif
    } else {
      return reduce_baseline<T, kOp>;
    }
  }
};

}  // namespace

constinit const std::array<KernelTable<ReduceKernel>, kInstructionSetCount> kReduceKernels =
    []<std::size_t... kSet>(std::index_sequence<kSet...>) {
  return std::array<KernelTable<ReduceKernel>, kInstructionSetCount>{
      kernel_table<ReduceKernel, ChooseReduce<static_cast<InstructionSet>(kSet)>>()...};
}
(std::make_index_sequence<kInstructionSetCount>());

}  // namespace plumb::core
