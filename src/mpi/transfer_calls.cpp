// MPI's communication calls.

#include "mpi/general_path.hpp"

namespace plumb::mpi {
namespace {

[[gnu::noinline]] int general_fetch_and_op(const void* source, void* result, MPI_Datatype type,
                                           int rank, MPI_Aint displacement, MPI_Op op,
                                           MPI_Win win) {
  const Items one{1, type};
  const RmaCall transfer{.verb = core::Verb::get_accumulate,
                         .op = op,
                         .rank = rank,
                         .displacement = displacement,
                         .target = one,
                         .source = source,
                         .source_items = one,
                         .result = result,
                         .result_items = one,
                         .predefined_only = true};
  const auto body = [&](core::Window& window) { return issue(window, win, transfer); };
  return serve(win, body, PLUMB_HOST(Fetch_and_op), source, result, type, rank, displacement, op,
               win);
}

[[gnu::noinline]] int general_compare_and_swap(const void* source, const void* compare,
                                               void* result, MPI_Datatype type, int rank,
                                               MPI_Aint displacement, MPI_Win win) {
  const Items one{1, type};
  const RmaCall transfer{.verb = core::Verb::compare_and_swap,
                         .rank = rank,
                         .displacement = displacement,
                         .target = one,
                         .source = source,
                         .source_items = one,
                         .result = result,
                         .result_items = one,
                         .compare = compare,
                         .predefined_only = true};
  const auto body = [&](core::Window& window) { return issue(window, win, transfer); };
  return serve(win, body, PLUMB_HOST(Compare_and_swap), source, compare, result, type, rank,
               displacement, win);
}

// The second tries, after those for one cell. They call functions, and so save more registers.

[[gnu::noinline]] int put_any(const void* source, int source_count, MPI_Datatype source_type,
                              int rank, MPI_Aint displacement, int target_count,
                              MPI_Datatype target_type, MPI_Win win) {
  if (try_put(source, {source_count, source_type}, rank, displacement, {target_count, target_type},
              win)) {
    return MPI_SUCCESS;
  }
  return general_put(PLUMB_HOST(Put), source, source_count, source_type, rank, displacement,
                     target_count, target_type, win);
}

[[gnu::noinline]] int get_any(void* result, int result_count, MPI_Datatype result_type, int rank,
                              MPI_Aint displacement, int target_count, MPI_Datatype target_type,
                              MPI_Win win) {
  if (try_get(result, {result_count, result_type}, rank, displacement, {target_count, target_type},
              win)) {
    return MPI_SUCCESS;
  }
  return general_get(PLUMB_HOST(Get), result, result_count, result_type, rank, displacement,
                     target_count, target_type, win);
}

[[gnu::noinline]] int fetch_and_any_op(const void* source, void* result, MPI_Datatype type,
                                       int rank, MPI_Aint displacement, MPI_Op op, MPI_Win win) {
  if (try_fetch_and_op(source, result, type, rank, displacement, op, win)) return MPI_SUCCESS;
  return general_fetch_and_op(source, result, type, rank, displacement, op, win);
}

[[gnu::noinline]] int compare_and_swap_any(const void* source, const void* compare, void* result,
                                           MPI_Datatype type, int rank, MPI_Aint displacement,
                                           MPI_Win win) {
  if (try_compare_and_swap(source, compare, result, type, rank, displacement, win))
    return MPI_SUCCESS;
  return general_compare_and_swap(source, compare, result, type, rank, displacement, win);
}

}  // namespace

PLUMB_ENTRY(Put, const void* source, int source_count, MPI_Datatype source_type, int rank,
            MPI_Aint displacement, int target_count, MPI_Datatype target_type, MPI_Win win) {
  if (source_count == target_count && source_type == target_type) [[likely]] {
    core::Window* window = window_for_cell(target_count, target_type, win);
    if (window != nullptr && window->try_put(rank, displacement, source, kCellBytes)) [[likely]] {
      return MPI_SUCCESS;
    }
    // Passed anew, so that two registers are free above.
    source_count = target_count;
    source_type = target_type;
  }
  note_call_site();
  return put_any(source, source_count, source_type, rank, displacement, target_count, target_type,
                 win);
}

PLUMB_ENTRY(Get, void* result, int result_count, MPI_Datatype result_type, int rank,
            MPI_Aint displacement, int target_count, MPI_Datatype target_type, MPI_Win win) {
  if (result_count == target_count && result_type == target_type) [[likely]] {
    core::Window* window = window_for_cell(target_count, target_type, win);
    if (window != nullptr && window->try_get(rank, displacement, result, kCellBytes)) [[likely]] {
      return MPI_SUCCESS;
    }
    result_count = target_count;
    result_type = target_type;
  }
  note_call_site();
  return get_any(result, result_count, result_type, rank, displacement, target_count, target_type,
                 win);
}

PLUMB_ENTRY(Accumulate, const void* source, int source_count, MPI_Datatype source_type, int rank,
            MPI_Aint displacement, int target_count, MPI_Datatype target_type, MPI_Op op,
            MPI_Win win) {
  if (try_accumulate(source, {source_count, source_type}, rank, displacement,
                     {target_count, target_type}, op, win)) [[likely]] {
    return MPI_SUCCESS;
  }
  note_call_site();
  return general_accumulate(PLUMB_HOST(Accumulate), source, source_count, source_type, rank,
                            displacement, target_count, target_type, op, win);
}

PLUMB_ENTRY(Get_accumulate, const void* source, int source_count, MPI_Datatype source_type,
            void* result, int result_count, MPI_Datatype result_type, int rank,
            MPI_Aint displacement, int target_count, MPI_Datatype target_type, MPI_Op op,
            MPI_Win win) {
  if (try_get_accumulate(source, {source_count, source_type}, result, {result_count, result_type},
                         rank, displacement, {target_count, target_type}, op, win)) [[likely]] {
    return MPI_SUCCESS;
  }
  note_call_site();
  return general_get_accumulate(PLUMB_HOST(Get_accumulate), source, source_count, source_type,
                                result, result_count, result_type, rank, displacement, target_count,
                                target_type, op, win);
}

PLUMB_ENTRY(Rput, const void* source, int source_count, MPI_Datatype source_type, int rank,
            MPI_Aint displacement, int target_count, MPI_Datatype target_type, MPI_Win win,
            MPI_Request* request) {
  note_call_site();
  return general_put(PLUMB_HOST(Rput), source, source_count, source_type, rank, displacement,
                     target_count, target_type, win, request);
}

PLUMB_ENTRY(Rget, void* result, int result_count, MPI_Datatype result_type, int rank,
            MPI_Aint displacement, int target_count, MPI_Datatype target_type, MPI_Win win,
            MPI_Request* request) {
  note_call_site();
  return general_get(PLUMB_HOST(Rget), result, result_count, result_type, rank, displacement,
                     target_count, target_type, win, request);
}

PLUMB_ENTRY(Raccumulate, const void* source, int source_count, MPI_Datatype source_type, int rank,
            MPI_Aint displacement, int target_count, MPI_Datatype target_type, MPI_Op op,
            MPI_Win win, MPI_Request* request) {
  note_call_site();
  return general_accumulate(PLUMB_HOST(Raccumulate), source, source_count, source_type, rank,
                            displacement, target_count, target_type, op, win, request);
}

PLUMB_ENTRY(Rget_accumulate, const void* source, int source_count, MPI_Datatype source_type,
            void* result, int result_count, MPI_Datatype result_type, int rank,
            MPI_Aint displacement, int target_count, MPI_Datatype target_type, MPI_Op op,
            MPI_Win win, MPI_Request* request) {
  note_call_site();
  return general_get_accumulate(PLUMB_HOST(Rget_accumulate), source, source_count, source_type,
                                result, result_count, result_type, rank, displacement, target_count,
                                target_type, op, win, request);
}

PLUMB_ENTRY(Fetch_and_op, const void* source, void* result, MPI_Datatype type, int rank,
            MPI_Aint displacement, MPI_Op op, MPI_Win win) {
  const core::Op* known_op = adapter.ops.cached(op);
  if (known_op != nullptr && *known_op == core::Op::sum &&
      try_update_cell(source, nullptr, result, type, rank, displacement, win)) [[likely]] {
    return MPI_SUCCESS;
  }
  note_call_site();
  return fetch_and_any_op(source, result, type, rank, displacement, op, win);
}

PLUMB_ENTRY(Compare_and_swap, const void* source, const void* compare, void* result,
            MPI_Datatype type, int rank, MPI_Aint displacement, MPI_Win win) {
  if (compare != nullptr && try_update_cell(source, compare, result, type, rank, displacement, win))
      [[likely]] {
    return MPI_SUCCESS;
  }
  note_call_site();
  return compare_and_swap_any(source, compare, result, type, rank, displacement, win);
}

}  // namespace plumb::mpi
