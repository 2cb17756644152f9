#pragma once

#include <cstdint>
#include <limits>

#include "mpi/serve.hpp"

// The two ways of a put, get or atomic into the core: the inline one for gapless data of one type,
// and the general one.

namespace plumb::mpi {

// MPI's (count, datatype) pair.
struct Items {
  std::int64_t count = 0;
  MPI_Datatype type{};

  bool operator==(const Items&) const = default;
};

// One call, as the program made it.
struct RmaCall {
  core::Verb verb = core::Verb::put;
  MPI_Op op{};  // For the two accumulates.
  int rank = 0;
  MPI_Aint displacement = 0;
  Items target{};
  const void* source = nullptr;
  Items source_items{};
  void* result = nullptr;
  Items result_items{};
  const void* compare = nullptr;
  bool predefined_only = false;
  const core::Signal* signal = nullptr;
};

Status issue_to_core(core::Window& window, const RmaCall& transfer, core::Ticket* ticket);
Status issue(core::Window& window, MPI_Win handle, const RmaCall& transfer, MPI_Request* request);

// Each of the try_ functions does the whole call and returns true, or does nothing.

// `count` times `each`, or 0 if the count is not positive or the product could overflow.
[[gnu::always_inline]] inline std::uint64_t dense_total(std::int64_t count, std::uint32_t each) {
  const bool usable = count > 0 && count <= std::numeric_limits<int>::max();
  return usable ? static_cast<std::uint64_t>(count) * each : 0;
}

// The bytes that a put or get moves in one piece, or 0.
[[gnu::always_inline]] inline std::uint64_t dense_bytes(Items local, Items target) {
  if (local != target) [[unlikely]]
    return 0;
  const Datatype* type = adapter.datatypes.cached(target.type);
  if (type == nullptr) [[unlikely]]
    return 0;
  return dense_total(target.count, type->dense_bytes);
}

// The commonest size. With it fixed, a put or get calls no function.
inline constexpr std::int64_t kCellBytes = 8;

// The window, if `count` items of `type` are one cell.
[[gnu::always_inline]] inline core::Window* window_for_cell(int count, MPI_Datatype type,
                                                            MPI_Win handle) {
  const Datatype* found = adapter.datatypes.cached(type);
  if (found == nullptr || std::int64_t{count} * found->dense_bytes != kCellBytes) [[unlikely]]
    return nullptr;
  return adapter.windows.cached(handle);
}

[[gnu::always_inline]] inline bool try_put(const void* source, Items source_items, int rank,
                                           MPI_Aint displacement, Items target, MPI_Win handle) {
  const std::uint64_t bytes = dense_bytes(source_items, target);
  if (bytes == 0) [[unlikely]]
    return false;
  core::Window* window = adapter.windows.cached(handle);
  return window != nullptr && window->try_put(rank, displacement, source, bytes);
}

[[gnu::always_inline]] inline bool try_get(void* result, Items result_items, int rank,
                                           MPI_Aint displacement, Items target, MPI_Win handle) {
  const std::uint64_t bytes = dense_bytes(result_items, target);
  if (bytes == 0) [[unlikely]]
    return false;
  core::Window* window = adapter.windows.cached(handle);
  return window != nullptr && window->try_get(rank, displacement, result, bytes);
}

// All the buffers have the target's items.
[[gnu::always_inline]] inline bool try_reduce(const void* source, void* result, int rank,
                                              MPI_Aint displacement, Items target, core::Op op,
                                              MPI_Win handle) {
  const Datatype* type = adapter.datatypes.cached(target.type);
  core::Window* window = adapter.windows.cached(handle);
  if (type == nullptr || window == nullptr) [[unlikely]]
    return false;
  const std::uint64_t count = dense_total(target.count, type->dense_elements);
  return count != 0 &&
         window->try_accumulate(rank, displacement, source, result, count, type->element, op);
}

[[gnu::always_inline]] inline bool try_accumulate(const void* source, Items source_items, int rank,
                                                  MPI_Aint displacement, Items target,
                                                  MPI_Op op_handle, MPI_Win handle) {
  const core::Op* op = adapter.ops.cached(op_handle);
  return op != nullptr && *op != core::Op::no_op && source_items == target &&
         try_reduce(source, nullptr, rank, displacement, target, *op, handle);
}

[[gnu::always_inline]] inline bool try_get_accumulate(const void* source, Items source_items,
                                                      void* result, Items result_items, int rank,
                                                      MPI_Aint displacement, Items target,
                                                      MPI_Op op_handle, MPI_Win handle) {
  const core::Op* op = adapter.ops.cached(op_handle);
  return op != nullptr && result != nullptr && result_items == target &&
         (*op == core::Op::no_op || source_items == target) &&
         try_reduce(source, result, rank, displacement, target, *op, handle);
}

// The type, if it is one predefined element.
[[gnu::always_inline]] inline const Datatype* single_element(MPI_Datatype handle) {
  const Datatype* type = adapter.datatypes.cached(handle);
  if (type == nullptr || !type->predefined || type->dense_elements != 1) [[unlikely]]
    return nullptr;
  return type;
}

// As in core::Window, if the type is a 64-bit integer.
[[gnu::always_inline]] inline bool try_update_cell(const void* source, const void* compare,
                                                   void* result, MPI_Datatype type_handle, int rank,
                                                   MPI_Aint displacement, MPI_Win handle) {
  const Datatype* type = single_element(type_handle);
  if (type == nullptr ||
      (type->element != core::Element::int64 && type->element != core::Element::uint64))
    return false;
  core::Window* window = adapter.windows.cached(handle);
  return window != nullptr && window->try_update_cell(rank, displacement, source, compare, result);
}

[[gnu::always_inline]] inline bool try_fetch_and_op(const void* source, void* result,
                                                    MPI_Datatype type_handle, int rank,
                                                    MPI_Aint displacement, MPI_Op op_handle,
                                                    MPI_Win handle) {
  const Datatype* type = single_element(type_handle);
  if (type == nullptr || result == nullptr) [[unlikely]]
    return false;
  const core::Op* op = adapter.ops.cached(op_handle);
  if (op == nullptr) [[unlikely]]
    return false;
  core::Window* window = adapter.windows.cached(handle);
  return window != nullptr &&
         window->try_accumulate(rank, displacement, source, result, 1, type->element, *op);
}

[[gnu::always_inline]] inline bool try_compare_and_swap(const void* source, const void* compare,
                                                        void* result, MPI_Datatype type_handle,
                                                        int rank, MPI_Aint displacement,
                                                        MPI_Win handle) {
  const Datatype* type = single_element(type_handle);
  if (type == nullptr) [[unlikely]]
    return false;
  core::Window* window = adapter.windows.cached(handle);
  return window != nullptr &&
         window->try_compare_and_swap(rank, displacement, source, compare, result, type->element);
}

// As in core::Window.
[[gnu::always_inline]] inline bool try_send(core::Window& window, const RmaCall& call) {
  const Datatype* type = call.predefined_only ? single_element(call.target.type)
                                              : adapter.datatypes.cached(call.target.type);
  if (type == nullptr) return false;
  const bool moves = call.verb < core::Verb::accumulate;
  core::PlainOperation plain{
      .verb = call.verb,
      .element = moves ? core::Element::byte : type->element,
      .rank = call.rank,
      .displacement = call.displacement,
      .count = dense_total(call.target.count, moves ? type->dense_bytes : type->dense_elements),
      .source = call.source,
      .result = call.result,
      .compare = call.compare};
  if (call.signal != nullptr) {
    plain.signal = *call.signal;
    if (!plain.signal) return false;
  }
  if (!moves && call.verb != core::Verb::compare_and_swap) {
    const core::Op* op = adapter.ops.cached(call.op);
    if (op == nullptr) return false;
    plain.op = *op;
  }
  if ((plain.sends() && call.source_items != call.target) ||
      (plain.fetches() && call.result_items != call.target)) {
    return false;
  }
  return window.try_send(plain);
}

[[gnu::always_inline]] inline Status issue(core::Window& window, MPI_Win /*handle*/,
                                           const RmaCall& call) {
  return try_send(window, call) ? Status() : issue_to_core(window, call, nullptr);
}

}  // namespace plumb::mpi
