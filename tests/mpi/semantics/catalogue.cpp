#include "semantics/catalogue.hpp"

#include <algorithm>
#include <array>

namespace mpitest {
namespace {

// A constructor's array argument, which lives until the end of the full expression.
template <class T = int>
const T* listed(const std::initializer_list<T>& values) {
  return values.begin();
}

Type resized(const Type& type, MPI_Aint lower_bound, MPI_Aint extent) {
  return Type(MPI_Type_create_resized, type.handle(), lower_bound, extent);
}

Type contiguous(int count, const Type& type) {
  return Type(MPI_Type_contiguous, count, type.handle());
}

Type subarray(int order) {
  return Type(MPI_Type_create_subarray, 3, listed({3, 4, 5}), listed({2, 2, 3}), listed({1, 0, 2}),
              order, MPI_INT);
}

// The share of the last of four processes.
Type darray(const int* sizes, const int* distributions, const int* arguments, int order) {
  return Type(MPI_Type_create_darray, 4, 3, 2, sizes, distributions, arguments, listed({2, 2}),
              order, MPI_INT);
}

Type deeply_nested() {
  Type type(MPI_Type_vector, 6, 2, 3, MPI_INT);
  for (int level = 0; level < 4; ++level) {
    const Type shifted(MPI_Type_create_hindexed_block, 1, 1, listed<MPI_Aint>({4}), type.handle());
    type = contiguous(1, Type(MPI_Type_dup, shifted.handle()));
  }
  return type;
}

void add_flat_specimens(std::vector<Specimen>& all) {
  const auto add = [&](const char* name, Type type) { all.push_back({name, std::move(type)}); };
  add("contiguous", Type(MPI_Type_contiguous, 12, MPI_INT));
  add("vector", Type(MPI_Type_vector, 4, 3, 5, MPI_INT));
  add("vector without gaps", Type(MPI_Type_vector, 3, 4, 4, MPI_INT));
  add("backward vector", Type(MPI_Type_vector, 6, 2, -3, MPI_INT));
  add("hvector", Type(MPI_Type_create_hvector, 12, 1, 12, MPI_INT));
  add("backward hvector", Type(MPI_Type_create_hvector, 2, 6, -24, MPI_INT));
  add("indexed, unsorted, with an empty block",
      Type(MPI_Type_indexed, 4, listed({5, 0, 1, 6}), listed({9, 40, -2, 1}), MPI_INT));
  add("hindexed",
      Type(MPI_Type_create_hindexed, 3, listed({2, 7, 3}), listed<MPI_Aint>({64, 8, 36}), MPI_INT));
  add("indexed_block", Type(MPI_Type_create_indexed_block, 4, 3, listed({3, 12, 0, 7}), MPI_INT));
  add("hindexed_block, all below 0",
      Type(MPI_Type_create_hindexed_block, 2, 6, listed<MPI_Aint>({-32, -80}), MPI_INT));
  add("subarray in C order", subarray(MPI_ORDER_C));
  add("subarray in Fortran order", subarray(MPI_ORDER_FORTRAN));
  add("darray by blocks",
      darray(listed({7, 8}), listed<int>({MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_BLOCK}),
             listed<int>({MPI_DISTRIBUTE_DFLT_DARG, MPI_DISTRIBUTE_DFLT_DARG}), MPI_ORDER_C));
  add("cyclic darray, with a short last block",
      darray(listed({7, 8}), listed<int>({MPI_DISTRIBUTE_CYCLIC, MPI_DISTRIBUTE_CYCLIC}),
             listed<int>({2, MPI_DISTRIBUTE_DFLT_DARG}), MPI_ORDER_FORTRAN));
}

void add_nested_specimens(std::vector<Specimen>& all) {
  const auto add = [&](const char* name, Type type) { all.push_back({name, std::move(type)}); };
  const Type one(MPI_Type_dup, MPI_INT);
  const Type none(MPI_Type_contiguous, 0, MPI_INT);
  const Type spread(MPI_Type_vector, 2, 1, 2, MPI_INT);
  const Type column(MPI_Type_vector, 4, 1, 3, MPI_INT);
  add("dup", Type(MPI_Type_dup, Type(MPI_Type_vector, 2, 6, 7, MPI_INT).handle()));
  add("struct, with an empty member",
      Type(MPI_Type_create_struct, 4, listed({2, 3, 1, 1}), listed<MPI_Aint>({100, 0, 8, 44}),
           listed<MPI_Datatype>({MPI_INT, spread.handle(), none.handle(), column.handle()})));
  add("vector of vectors", Type(MPI_Type_vector, 3, 2, 3, spread.handle()));
  add("backward vector of backward vectors",
      Type(MPI_Type_vector, 4, 1, -2, Type(MPI_Type_vector, 3, 1, -2, MPI_INT).handle()));
  add("indexed vectors",
      Type(MPI_Type_indexed, 2, listed({1, 2}), listed({2, 0}), column.handle()));
  add("subarray of vectors", Type(MPI_Type_create_subarray, 2, listed({3, 4}), listed({2, 3}),
                                  listed({1, 1}), MPI_ORDER_C, spread.handle()));
  add("resized to be wider", resized(contiguous(12, one), -8, 72));
  add("contiguous of spaced ints", contiguous(12, resized(one, 0, 8)));
  add("transposed by interleaving columns", resized(contiguous(3, resized(column, 0, 4)), 0, 48));
  add("negative extent", resized(contiguous(12, one), 0, -52));
  add("thirteen levels deep", deeply_nested());
#if MPI_VERSION >= 4
  const auto counts = listed<MPI_Count>;
  const Type large_spread(MPI_Type_vector_c, 2, 1, 2, MPI_INT);
  add("contiguous_c", Type(MPI_Type_contiguous_c, 6, large_spread.handle()));
  add("hvector_c", Type(MPI_Type_create_hvector_c, 3, 4, -20, MPI_INT));
  add("indexed_c", Type(MPI_Type_indexed_c, 2, counts({5, 7}), counts({8, 0}), MPI_INT));
  add("hindexed_c", Type(MPI_Type_create_hindexed_c, 2, counts({5, 7}), counts({32, 0}), MPI_INT));
  add("indexed_block_c", Type(MPI_Type_create_indexed_block_c, 2, 6, counts({7, 0}), MPI_INT));
  add("hindexed_block_c", Type(MPI_Type_create_hindexed_block_c, 2, 6, counts({28, 0}), MPI_INT));
  add("struct_c", Type(MPI_Type_create_struct_c, 2, counts({4, 4}), counts({60, 0}),
                       listed<MPI_Datatype>({MPI_INT, large_spread.handle()})));
  add("subarray_c", Type(MPI_Type_create_subarray_c, 2, counts({4, 6}), counts({3, 4}),
                         counts({1, 2}), MPI_ORDER_C, MPI_INT));
  add("darray_c",
      Type(MPI_Type_create_darray_c, 2, 1, 1, counts({24}), listed<int>({MPI_DISTRIBUTE_CYCLIC}),
           listed({3}), listed({2}), MPI_ORDER_C, MPI_INT));
  add("resized_c", Type(MPI_Type_create_resized_c, contiguous(12, one).handle(), 4, 56));
#endif
}

}  // namespace

std::vector<Specimen> specimens() {
  std::vector<Specimen> all;
  add_flat_specimens(all);
  add_nested_specimens(all);
  return all;
}

TypedBuffer::TypedBuffer(MPI_Datatype datatype, int repetitions, std::uint64_t seed)
    : type(datatype), count(repetitions) {
  constexpr MPI_Aint kMargin = 16;
  MPI_Aint lower_bound = 0;
  MPI_Aint extent = 0;
  MPI_Aint first = 0;
  MPI_Aint length = 0;
  MPI_Type_get_extent(type, &lower_bound, &extent);
  MPI_Type_get_true_extent(type, &first, &length);
  const MPI_Aint last_start = (count - 1) * extent;
  start_offset = kMargin - std::min({MPI_Aint{0}, first, first + last_start});
  const MPI_Aint end = std::max({MPI_Aint{0}, first + length, first + length + last_start});
  bytes = noise(start_offset + end + kMargin, seed);
}

Bytes TypedBuffer::packed() {
  int size = 0;
  MPI_Type_size(type, &size);
  Bytes data(static_cast<std::size_t>(size) * count);
  int position = 0;
  MPI_Pack(start(), count, type, data.data(), size * count, &position, MPI_COMM_SELF);
  return data;
}

void TypedBuffer::unpack(const Bytes& data) {
  int position = 0;
  MPI_Unpack(data.data(), static_cast<int>(data.size()), &position, start(), count, type,
             MPI_COMM_SELF);
}

}  // namespace mpitest
