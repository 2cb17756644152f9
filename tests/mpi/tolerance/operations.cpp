// Operations whose counts, types and reductions do not go together.

#include <algorithm>
#include <bit>
#include <complex>
#include <cstdint>
#include <cstring>

#include "trial.hpp"

namespace tolerance {
namespace {

template <class T>
struct Reduction {
  MPI_Datatype type;
  MPI_Op op;
  T target;
  T operand;
  T result;
};

template <class T>
void expect_reduction(const Reduction<T>& reduction) {
  const Window window;
  std::memcpy(window.cells(), &reduction.target, sizeof(T));
  barrier();
  {
    const Epoch epoch(window);
    MPI_Accumulate(&reduction.operand, 1, reduction.type, peer(), 0, 1, reduction.type,
                   reduction.op, window);
  }
  barrier();
  T found{};
  std::memcpy(&found, window.cells(), sizeof(T));
  expect(found == reduction.result);
}

// One swap that finds its comparand, and one that does not.
template <class T>
void expect_swaps(MPI_Datatype type, T first, T second) {
  const Window window;
  std::memcpy(window.cells(), &first, sizeof(T));
  barrier();
  std::array<T, 2> old{};
  {
    const Epoch epoch(window);
    MPI_Compare_and_swap(&second, &first, &old[0], type, peer(), 0, window);
    MPI_Win_flush(peer(), window);
    MPI_Compare_and_swap(&first, &first, &old[1], type, peer(), 0, window);
  }
  barrier();
  T found{};
  std::memcpy(&found, window.cells(), sizeof(T));
  expect(old[0] == first && old[1] == second && found == second);
}

// Accumulates the first bytes of kValues at the peer's cell 0.
void accumulate(const Window& window, int count, MPI_Datatype type, int target_count,
                MPI_Datatype target_type, MPI_Op op) {
  const Epoch epoch(window);
  MPI_Accumulate(kValues.data(), count, type, peer(), 0, target_count, target_type, op, window);
}

void expect_sums(const Window& window) {
  window.expect_cells({initial(self(), 0) + 7, initial(self(), 1) + 8});
}

using Pair = std::array<int, 2>;
Pair first_two_of_peer() { return {initial(peer(), 0), initial(peer(), 1)}; }

Type int_and_float() {
  const std::array lengths{1, 1};
  const std::array<MPI_Aint, 2> offsets{0, sizeof(int)};
  const std::array<MPI_Datatype, 2> fields{MPI_INT, MPI_FLOAT};
  return Type(MPI_Type_create_struct, 2, lengths.data(), offsets.data(), fields.data());
}

}  // namespace

CASE(put_of_other_type) {
  const Window window;
  {
    const Epoch epoch(window);
    MPI_Put(kValues.data(), 2, MPI_INT, peer(), 0, 1, MPI_DOUBLE, window);
  }
  window.expect_cells({7, 8});
}

CASE(replace_ints_into_bytes) {
  const Window window;
  accumulate(window, 2, MPI_INT, 8, MPI_BYTE, MPI_REPLACE);
  window.expect_cells({7, 8});
}

CASE(replace_bytes_into_ints) {
  const Window window;
  accumulate(window, 8, MPI_BYTE, 2, MPI_INT, MPI_REPLACE);
  window.expect_cells({7, 8});
}

CASE(replace_ints_into_a_double) {
  const Window window;
  accumulate(window, 2, MPI_INT, 1, MPI_DOUBLE, MPI_REPLACE);
  window.expect_cells({7, 8});
}

CASE(replace_strided_ints_into_a_double) {
  const Window window;
  accumulate(window, 1, Type(MPI_Type_vector, 2, 1, 2, MPI_INT), 1, MPI_DOUBLE, MPI_REPLACE);
  window.expect_cells({7, 9});
}

CASE(replace_a_mixed_struct) {
  const Window window;
  const Type mixed = int_and_float();
  accumulate(window, 2, mixed, 2, mixed, MPI_REPLACE);
  window.expect_cells({7, 8, 9, 10});
}

CASE(fetch_a_mixed_struct) {
  const Window window;
  const Type mixed = int_and_float();
  Pair old{};
  {
    const Epoch epoch(window);
    MPI_Get_accumulate(nullptr, 0, MPI_INT, old.data(), 1, mixed, peer(), 0, 1, mixed, MPI_NO_OP,
                       window);
  }
  expect(old == first_two_of_peer());
}

CASE(fetch_ints_into_bytes) {
  const Window window;
  Pair old{};
  {
    const Epoch epoch(window);
    MPI_Get_accumulate(kValues.data(), 2, MPI_INT, old.data(), 8, MPI_BYTE, peer(), 0, 2, MPI_INT,
                       MPI_SUM, window);
  }
  expect(old == first_two_of_peer());
  expect_sums(window);
}

CASE(fetch_ints_into_strided_shorts) {
  const Window window;
  std::array<std::int16_t, 8> old{};
  {
    const Epoch epoch(window);
    MPI_Get_accumulate(kValues.data(), 2, MPI_INT, old.data(), 1,
                       Type(MPI_Type_vector, 4, 1, 2, MPI_SHORT), peer(), 0, 2, MPI_INT, MPI_SUM,
                       window);
  }
  expect(std::bit_cast<Pair>(std::array{old[0], old[2], old[4], old[6]}) == first_two_of_peer());
  expect((old[1] | old[3] | old[5] | old[7]) == 0);
  expect_sums(window);
}

CASE(replace_bytes_into_strided_ints) {
  const Window window;
  accumulate(window, 8, MPI_BYTE, 1, Type(MPI_Type_vector, 2, 1, 2, MPI_INT), MPI_REPLACE);
  window.expect_cells({7, initial(self(), 1), 8});
}

CASE(replace_ints_into_bytes_in_fence_epoch) {
  const Window window;
  MPI_Win_fence(0, window);
  MPI_Accumulate(kValues.data(), 2, MPI_INT, peer(), 0, 8, MPI_BYTE, MPI_REPLACE, window);
  MPI_Win_fence(0, window);
  window.expect_cells({7, 8});
}

CASE(sum_unsigned_into_signed) {
  const Window window;
  accumulate(window, 2, MPI_UNSIGNED, 2, MPI_INT, MPI_SUM);
  expect_sums(window);
}

CASE(sum_bytes_into_ints) {
  const Window window;
  accumulate(window, 8, MPI_BYTE, 2, MPI_INT, MPI_SUM);
  expect_sums(window);
}

CASE(bitwise_ints_into_bytes) {
  const Window window;
  accumulate(window, 2, MPI_INT, 8, MPI_BYTE, MPI_BXOR);
  window.expect_cells({initial(self(), 0) ^ 7, initial(self(), 1) ^ 8});
}

CASE(sum_doubles_into_complex) {
  const Window window;
  const std::array operand{1.0, 2.0};
  std::memset(window.cells(), 0, sizeof operand);
  barrier();
  {
    const Epoch epoch(window);
    MPI_Accumulate(operand.data(), 2, MPI_DOUBLE, peer(), 0, 1, MPI_C_DOUBLE_COMPLEX, MPI_SUM,
                   window);
  }
  barrier();
  std::array<double, 2> found{};
  std::memcpy(found.data(), window.cells(), sizeof found);
  expect(found == operand);
}

CASE(sum_floats_into_ints) {
  const Window window;
  const std::array operand{7.0F, 8.0F};
  {
    const Epoch epoch(window);
    MPI_Accumulate(operand.data(), 2, MPI_FLOAT, peer(), 0, 2, MPI_INT, MPI_SUM, window);
  }
  expect_sums(window);
}

CASE(sum_of_a_mixed_struct) {
  const Window window;
  const Type mixed = int_and_float();
  const Pair operand{7, std::bit_cast<int>(1.5F)};
  window.cells()[1] = std::bit_cast<int>(2.0F);
  barrier();
  {
    const Epoch epoch(window);
    MPI_Accumulate(operand.data(), 1, mixed, peer(), 0, 1, mixed, MPI_SUM, window);
  }
  window.expect_cells({initial(self(), 0) + 7, std::bit_cast<int>(3.5F)});
}

CASE(put_longer_than_target) {
  const Window window;
  {
    const Epoch epoch(window);
    MPI_Put(kValues.data(), 3, MPI_INT, peer(), 0, 2, MPI_INT, window);
  }
  window.expect_cells({7, 8});
}

CASE(put_into_nothing) {
  const Window window;
  {
    const Epoch epoch(window);
    MPI_Put(kValues.data(), 3, MPI_INT, peer(), 0, 0, MPI_INT, window);
  }
  window.expect_cells({});
}

CASE(get_into_nothing) {
  const Window window;
  int value = 0;
  {
    const Epoch epoch(window);
    MPI_Get(&value, 0, MPI_INT, peer(), 0, 1, MPI_INT, window);
  }
  expect(value == 0);
}

CASE(get_longer_than_origin) {
  const Window window;
  std::array<int, 3> values{};
  {
    const Epoch epoch(window);
    MPI_Get(values.data(), 2, MPI_INT, peer(), 0, 3, MPI_INT, window);
  }
  expect(values == std::array{initial(peer(), 0), initial(peer(), 1), 0});
}

CASE(sum_longer_than_target) {
  const Window window;
  accumulate(window, 3, MPI_INT, 2, MPI_INT, MPI_SUM);
  expect_sums(window);
}

CASE(fetch_more_than_is_added) {
  const Window window;
  Pair old{};
  {
    const Epoch epoch(window);
    MPI_Get_accumulate(kValues.data(), 1, MPI_INT, old.data(), 2, MPI_INT, peer(), 0, 2, MPI_INT,
                       MPI_SUM, window);
  }
  expect(old == first_two_of_peer());
  window.expect_cells({initial(self(), 0) + 7});
}

CASE(fetch_less_than_is_added) {
  const Window window;
  Pair old{};
  {
    const Epoch epoch(window);
    MPI_Get_accumulate(kValues.data(), 2, MPI_INT, old.data(), 1, MPI_INT, peer(), 0, 2, MPI_INT,
                       MPI_SUM, window);
  }
  expect(old == Pair{initial(peer(), 0), 0});
  expect_sums(window);
}

CASE(fetch_nothing) {
  const Window window;
  {
    const Epoch epoch(window);
    MPI_Get_accumulate(kValues.data(), 2, MPI_INT, nullptr, 0, MPI_INT, peer(), 0, 2, MPI_INT,
                       MPI_SUM, window);
  }
  expect_sums(window);
}

CASE(target_count_passes_the_window) {
  const Window window;
  {
    const Epoch epoch(window);
    MPI_Put(kValues.data(), 2, MPI_INT, peer(), 0, 100, MPI_INT, window);
  }
  window.expect_cells({7, 8});
}

CASE(nothing_of_a_null_type) {
  const Window window;
  const Epoch epoch(window);
  MPI_Put(nullptr, 0, MPI_DATATYPE_NULL, peer(), 0, 0, MPI_DATATYPE_NULL, window);
}

CASE(fetch_with_a_null_origin_type) {
  const Window window;
  Pair old{};
  {
    const Epoch epoch(window);
    MPI_Get_accumulate(nullptr, 0, MPI_DATATYPE_NULL, old.data(), 2, MPI_INT, peer(), 0, 2, MPI_INT,
                       MPI_SUM, window);
  }
  expect(old == first_two_of_peer());
  window.expect_cells({});
}

CASE(nothing_to_no_such_rank) {
  const Window window;
  const Epoch epoch(window);
  MPI_Put(nullptr, 0, MPI_INT, 2, 0, 0, MPI_INT, window);
}

CASE(negative_count) {
  const Window window;
  const Epoch epoch(window);
  MPI_Put(kValues.data(), -1, MPI_INT, peer(), 0, -1, MPI_INT, window);
}

CASE(accumulate_no_op) {
  const Window window;
  accumulate(window, 2, MPI_INT, 2, MPI_INT, MPI_NO_OP);
  window.expect_cells({});
}

CASE(user_defined_op) {
  const Window window;
  MPI_Op op = MPI_OP_NULL;
  const auto add = [](void* in, void* inout, int* count, MPI_Datatype* /*type*/) {
    for (int i = 0; i < *count; ++i) static_cast<int*>(inout)[i] += static_cast<int*>(in)[i];
  };
  MPI_Op_create(add, 1, &op);
  accumulate(window, 2, MPI_INT, 2, MPI_INT, op);
  expect_sums(window);
  MPI_Op_free(&op);
}

CASE(sum_of_bytes) { expect_reduction<std::uint8_t>({MPI_BYTE, MPI_SUM, 200, 100, 44}); }
CASE(product_of_bytes) { expect_reduction<std::uint8_t>({MPI_BYTE, MPI_PROD, 20, 3, 60}); }
CASE(maximum_of_bytes) { expect_reduction<std::uint8_t>({MPI_BYTE, MPI_MAX, 100, 200, 200}); }
CASE(logic_of_bytes) { expect_reduction<std::uint8_t>({MPI_BYTE, MPI_LAND, 2, 4, 1}); }
CASE(sum_of_booleans) { expect_reduction<bool>({MPI_C_BOOL, MPI_SUM, false, true, true}); }
CASE(maximum_of_booleans) { expect_reduction<bool>({MPI_C_BOOL, MPI_MAX, false, true, true}); }
CASE(bits_of_booleans) { expect_reduction<bool>({MPI_C_BOOL, MPI_BOR, false, true, true}); }
CASE(and_of_doubles) { expect_reduction<double>({MPI_DOUBLE, MPI_LAND, 2.5, 4.0, 1.0}); }
CASE(or_of_floats) { expect_reduction<float>({MPI_FLOAT, MPI_LOR, 0.0F, 4.0F, 1.0F}); }
CASE(xor_of_doubles) { expect_reduction<double>({MPI_DOUBLE, MPI_LXOR, 2.5, 4.0, 0.0}); }
CASE(xor_of_floats_from_both_ranks) {
  constexpr int kRounds = 101;
  const Window window;
  std::fill_n(window.cells(), 3, std::bit_cast<int>(2.5F));
  barrier();
  const std::array operands{4.0F, self() == 0 ? 4.0F : 0.0F};
  const Type apart(MPI_Type_vector, 2, 1, 2, MPI_FLOAT);
  {
    const Epoch epoch(window);
    for (int round = 0; round < kRounds; ++round) {
      MPI_Accumulate(operands.data(), 2, MPI_FLOAT, 0, 0, 1, apart, MPI_LXOR, window);
    }
  }
  const int untouched = std::bit_cast<int>(2.5F);
  window.expect_cells(
      {self() == 0 ? std::bit_cast<int>(1.0F) : untouched, untouched, self() == 0 ? 0 : untouched});
}

CASE(bits_of_doubles) { expect_reduction<double>({MPI_DOUBLE, MPI_BOR, 0.0, 4.0, 4.0}); }
CASE(sum_of_pairs) { expect_reduction<Pair>({MPI_2INT, MPI_SUM, {1, 2}, {3, 4}, {4, 6}}); }
CASE(minloc_of_ints) { expect_reduction<int>({MPI_INT, MPI_MINLOC, 5, 3, 3}); }

CASE(fetch_and_op_of_a_duplicate) {
  const Window window;
  int old = 0;
  {
    const Epoch epoch(window);
    MPI_Fetch_and_op(kValues.data(), &old, Type(MPI_Type_dup, MPI_INT), peer(), 0, MPI_SUM, window);
  }
  expect(old == initial(peer(), 0));
  window.expect_cells({initial(self(), 0) + 7});
}

CASE(fetch_and_op_of_two_ints) {
  const Window window;
  const Type two_ints(MPI_Type_contiguous, 2, MPI_INT);
  Pair old{};
  {
    const Epoch epoch(window);
    MPI_Fetch_and_op(kValues.data(), old.data(), two_ints, peer(), 0, MPI_REPLACE, window);
  }
  expect(old == first_two_of_peer());
  window.expect_cells({7, 8});
}

CASE(swap_of_a_float) { expect_swaps(MPI_FLOAT, 1.5F, 2.5F); }
CASE(swap_of_a_double) { expect_swaps(MPI_DOUBLE, 1.5, 2.5); }
CASE(swap_of_a_pair) { expect_swaps(MPI_2INT, Pair{1, 2}, Pair{1, 3}); }
CASE(swap_of_a_complex) {
  expect_swaps<std::array<double, 2>>(MPI_C_DOUBLE_COMPLEX, {1, 2}, {1, 3});
}
CASE(swap_of_a_duplicate) { expect_swaps(Type(MPI_Type_dup, MPI_INT), 1, 2); }
CASE(swap_of_two_ints) {
  expect_swaps(Type(MPI_Type_contiguous, 2, MPI_INT), Pair{1, 2}, Pair{1, 3});
}
CASE(swap_of_three_ints) {
  expect_swaps<std::array<int, 3>>(Type(MPI_Type_contiguous, 3, MPI_INT), {1, 2, 3}, {1, 2, 4});
}

CASE(misaligned_atomic) {
  const Window window;
  const std::int64_t operand = 0;
  const Epoch epoch(window);
  MPI_Accumulate(&operand, 1, MPI_INT64_T, peer(), 1, 1, MPI_INT64_T, MPI_SUM, window);
}

CASE(outside_the_window) {
  const Window window;
  int value = 0;
  const Epoch epoch(window);
  window.get(value, Window::kCells);
}

}  // namespace tolerance
