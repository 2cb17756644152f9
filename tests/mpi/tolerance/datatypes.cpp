// Datatypes that share their members or nest deeply.

#include <memory>
#include <numeric>
#include <vector>

#include "memory_use.hpp"
#include "trial.hpp"

namespace tolerance {
namespace {

// Puts one item of `type` from `source`, as the first two cells of the peer.
void expect_two_ints(const int* source, MPI_Datatype type, int first, int second) {
  const Window window;
  {
    const Epoch epoch(window);
    MPI_Put(source, 1, type, peer(), 0, 2, MPI_INT, window);
  }
  window.expect_cells({first, second});
}

}  // namespace

CASE(many_members_of_one_type) {
  constexpr int kMembers = 200000;
  const Type member(MPI_Type_vector, 2, 1, 2, MPI_INT);
  const std::vector<int> lengths(kMembers, 1);
  const std::vector<MPI_Datatype> members(kMembers, member);
  std::vector<MPI_Aint> offsets(kMembers);
  for (int i = 0; i < kMembers; ++i) offsets[i] = i * 4 * sizeof(int);
  const Type all(MPI_Type_create_struct, kMembers, lengths.data(), offsets.data(), members.data());
  std::vector<int> source(4 * kMembers);
  std::iota(source.begin(), source.end(), 0);

  int* cells = nullptr;
  MPI_Win window = MPI_WIN_NULL;
  MPI_Win_allocate(2 * kMembers * sizeof(int), 1, MPI_INFO_NULL, MPI_COMM_WORLD, &cells, &window);
  watch(window);
  const PeakMemory memory;
  MPI_Win_fence(0, window);
  MPI_Put(source.data(), 1, all, peer(), 0, 2 * kMembers, MPI_INT, window);
  MPI_Win_fence(0, window);
  expect(memory.grew_less_than(32 << 20));
  for (int i = 0; i < 2 * kMembers; ++i) expect(cells[i] == 2 * i);
  MPI_Win_free(&window);
}

// Read as a tree, the description has 2^40 leaves.
CASE(nested_shared_members) {
  const std::array<MPI_Aint, 2> offsets{0, 0};
  const auto both = [&](MPI_Datatype first, MPI_Datatype second) {
    const std::array members{first, second};
    const std::array lengths{1, 0};
    return std::make_unique<Type>(MPI_Type_create_struct, 2, lengths.data(), offsets.data(),
                                  members.data());
  };
  auto type = std::make_unique<Type>(MPI_Type_vector, 2, 1, 2, MPI_INT);
  for (int level = 0; level < 40; ++level) type = both(*type, *type);
  expect_two_ints(kValues.data(), *type, 7, 9);
}

// A member outlives its handle, and a later type may get that handle.
CASE(members_that_are_freed) {
  for (const int stride : {2, 3, 2, 1, 3}) {
    const Type whole(MPI_Type_dup, MPI_Datatype{Type(MPI_Type_vector, 2, 1, stride, MPI_INT)});
    expect_two_ints(kValues.data(), whole, 7, kValues.at(stride));
  }
}

CASE(deeply_nested_type) {
  auto type = std::make_unique<Type>(MPI_Type_vector, 2, 1, 2, MPI_INT);
  for (int level = 0; level < 3000; ++level) {
    type = std::make_unique<Type>(MPI_Type_contiguous, 1, MPI_Datatype{*type});
  }
  expect_two_ints(kValues.data(), *type, 7, 9);
}

}  // namespace tolerance
