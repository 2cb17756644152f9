// Put, get, the atomics and their requests. A plain call tries the window's inline path, and leaves
// all else, refusals too, to the general one. None may be inlined into the program, even by LTO:
// the tools name the address that it returns to.

#include "api/arguments.hpp"
#include "api/handles.hpp"

using namespace plumb::core;
using namespace plumb::core::api;

namespace {

constexpr int kRankBits = 32;

struct OperationArguments {
  Verb verb;
  plumb_op op = PLUMB_REPLACE;
  int rank = 0;
  std::int64_t offset = 0;
  plumb_layout target{};
  const void* source = nullptr;
  plumb_layout source_layout{};
  void* result = nullptr;
  plumb_layout result_layout{};
  const void* compare = nullptr;
  plumb_request* request = nullptr;
};

// A request is its window's id and a ticket, by value, so it needs no table and cannot leak.
plumb_request request_for(plumb_window window, Ticket ticket) {
  return {{window.id,
           std::uint64_t{ticket.batch} << kRankBits | static_cast<std::uint32_t>(ticket.rank),
           ticket.number}};
}

Result<Operation> checked_operation(const OperationArguments& given) {
  PLUMB_LET(op, checked_op(given.op));
  if (given.verb == Verb::accumulate && op == Op::no_op) {
    return fail(Code::op, "PLUMB_NO_OP is only for the calls that fetch");
  }
  PLUMB_LET(target, resolve(given.target, "target"));
  Operation operation{.verb = given.verb,
                      .op = op,
                      .rank = given.rank,
                      .displacement = given.offset,
                      .target = target,
                      .compare = given.compare};
  if (given.verb != Verb::get && op != Op::no_op) {
    PLUMB_LET(shape, resolve(given.source_layout, "source"));
    operation.source = given.source;
    operation.source_shape = shape;
  }
  if (given.verb != Verb::put && given.verb != Verb::accumulate) {
    PLUMB_LET(shape, resolve(given.result_layout, "result"));
    operation.result = given.result;
    operation.result_shape = shape;
  }
  return operation;
}

plumb_status issue_general(const char* call, plumb_window window, const OperationArguments& given) {
  return run_on(call, window, [&](Window& found) -> Status {
    PLUMB_LET(operation, checked_operation(given));
    if (given.request == nullptr) return found.issue(operation);
    Ticket ticket;
    PLUMB_TRY(found.issue(operation, &ticket));
    *given.request = ticket.pending() ? request_for(window, ticket) : plumb_request{};
    return {};
  });
}

// A plain call, whose sides all have one layout, that the inline paths have left.
[[gnu::noinline]] plumb_status issue_plain(const char* call, Verb verb, plumb_window window,
                                           int rank, std::int64_t offset, const void* source,
                                           void* result, std::int64_t count, plumb_type type,
                                           plumb_op op = PLUMB_REPLACE,
                                           const void* compare = nullptr) {
  return run_on(call, window, [&](Window& found) -> Status {
    if (is_known(type) && is_known(op) &&
        found.try_send({verb, to_core(op), to_core(type), rank, offset,
                        static_cast<std::uint64_t>(count), source, result, compare})) {
      return {};
    }
    const plumb_layout layout = plumb_contiguous(count, type);
    PLUMB_LET(operation, checked_operation({verb, op, rank, offset, layout, source, layout, result,
                                            layout, compare}));
    return found.issue(operation);
  });
}

[[gnu::always_inline]] inline bool try_atomic(plumb_window window, int rank, std::int64_t offset,
                                              const void* source, void* result, std::int64_t count,
                                              plumb_type type, plumb_op op) {
  Window* found = window_table.find(window.id);
  return found != nullptr && count >= 0 && is_known(type) && is_known(op) &&
         found->try_accumulate(rank, offset, source, result, static_cast<std::uint64_t>(count),
                               to_core(type), to_core(op));
}

// One element, with a result that is there on return. A local flush that has nothing to do proves
// the lock epoch that these calls need.
template <class TryInline>
[[gnu::always_inline]] inline plumb_status complete_atomic(const char* call, plumb_window window,
                                                           plumb_type type,
                                                           OperationArguments given,
                                                           TryInline try_inline) {
  Window* fast = window_table.find(window.id);
  if (fast != nullptr && is_known(type) && fast->try_flush_local(given.rank) && try_inline(*fast))
      [[likely]] {
    complete_stores();
    return PLUMB_OK;
  }
  given.target = given.source_layout = given.result_layout = plumb_contiguous(1, type);
  return with(call, window, [&](Window& found) -> Status {
    PLUMB_LET(operation, checked_operation(given));
    return found.issue_and_complete(operation);
  });
}

// Calls `finish(window, ticket)`, which returns whether the operation is complete.
template <class Finish>
Result<bool> advance_request(plumb_request* request, Finish finish) {
  PLUMB_TRY(check_pointer(request, "request"));
  const auto [window_id, batch_and_rank, number] = request->id;
  const auto rank = static_cast<std::uint32_t>(batch_and_rank);
  const auto batch = static_cast<std::uint32_t>(batch_and_rank >> kRankBits);
  if (window_id == 0) return true;
  call_window = window_id;
  Window* window = window_table.find(window_id);
  if (window == nullptr || rank >= static_cast<std::uint32_t>(window->size())) {
    return fail(Code::handle, "the request's window was freed, or the request was never made");
  }
  PLUMB_LET(done, finish(*window, Ticket{static_cast<int>(rank), batch, number}));
  if (done) *request = {};
  return done;
}

}  // namespace

[[gnu::noinline]] plumb_status plumb_put(plumb_window window, int rank, int64_t offset,
                                         const void* source, int64_t bytes) {
  Window* found = window_table.find(window.id);
  if (found != nullptr && bytes >= 0 &&
      found->try_put(rank, offset, source, static_cast<std::uint64_t>(bytes))) [[likely]] {
    return PLUMB_OK;
  }
  note_call_site();
  return issue_plain(__func__, Verb::put, window, rank, offset, source, nullptr, bytes, PLUMB_BYTE);
}

[[gnu::noinline]] plumb_status plumb_get(plumb_window window, int rank, int64_t offset,
                                         void* result, int64_t bytes) {
  Window* found = window_table.find(window.id);
  if (found != nullptr && bytes >= 0 &&
      found->try_get(rank, offset, result, static_cast<std::uint64_t>(bytes))) [[likely]] {
    return PLUMB_OK;
  }
  note_call_site();
  return issue_plain(__func__, Verb::get, window, rank, offset, nullptr, result, bytes, PLUMB_BYTE);
}

[[gnu::noinline]] plumb_status plumb_accumulate(plumb_window window, int rank, int64_t offset,
                                                const void* source, int64_t count, plumb_type type,
                                                plumb_op op) {
  if (op != PLUMB_NO_OP && try_atomic(window, rank, offset, source, nullptr, count, type, op))
      [[likely]] {
    return PLUMB_OK;
  }
  note_call_site();
  return issue_plain(__func__, Verb::accumulate, window, rank, offset, source, nullptr, count, type,
                     op);
}

[[gnu::noinline]] plumb_status plumb_get_accumulate(plumb_window window, int rank, int64_t offset,
                                                    const void* source, void* result, int64_t count,
                                                    plumb_type type, plumb_op op) {
  if (result != nullptr && try_atomic(window, rank, offset, source, result, count, type, op))
      [[likely]] {
    return PLUMB_OK;
  }
  note_call_site();
  return issue_plain(__func__, Verb::get_accumulate, window, rank, offset, source, result, count,
                     type, op);
}

[[gnu::noinline]] plumb_status plumb_fetch_and_op(plumb_window window, int rank, int64_t offset,
                                                  const void* source, void* result, plumb_type type,
                                                  plumb_op op) {
  if (result != nullptr && try_atomic(window, rank, offset, source, result, 1, type, op))
      [[likely]] {
    return PLUMB_OK;
  }
  note_call_site();
  return issue_plain(__func__, Verb::get_accumulate, window, rank, offset, source, result, 1, type,
                     op);
}

[[gnu::noinline]] plumb_status plumb_compare_and_swap(plumb_window window, int rank, int64_t offset,
                                                      const void* source, const void* compare,
                                                      void* result, plumb_type type) {
  Window* found = window_table.find(window.id);
  if (found != nullptr && is_known(type) &&
      found->try_compare_and_swap(rank, offset, source, compare, result, to_core(type)))
      [[likely]] {
    return PLUMB_OK;
  }
  note_call_site();
  return issue_plain(__func__, Verb::compare_and_swap, window, rank, offset, source, result, 1,
                     type, PLUMB_REPLACE, compare);
}

[[gnu::noinline]] plumb_status plumb_atomic_fetch_and_op(plumb_window window, int rank,
                                                         int64_t offset, const void* source,
                                                         void* result, plumb_type type,
                                                         plumb_op op) {
  return complete_atomic(__func__, window, type,
                         {.verb = Verb::get_accumulate,
                          .op = op,
                          .rank = rank,
                          .offset = offset,
                          .source = source,
                          .result = result},
                         [&](Window& found) {
                           return result != nullptr && is_known(op) &&
                                  found.try_accumulate(rank, offset, source, result, 1,
                                                       to_core(type), to_core(op));
                         });
}

[[gnu::noinline]] plumb_status plumb_atomic_compare_and_swap(plumb_window window, int rank,
                                                             int64_t offset, const void* source,
                                                             const void* compare, void* result,
                                                             plumb_type type) {
  return complete_atomic(__func__, window, type,
                         {.verb = Verb::compare_and_swap,
                          .rank = rank,
                          .offset = offset,
                          .source = source,
                          .result = result,
                          .compare = compare},
                         [&](Window& found) {
                           return found.try_compare_and_swap(rank, offset, source, compare, result,
                                                             to_core(type));
                         });
}

[[gnu::noinline]] plumb_status plumb_put_layout(plumb_window window, int rank, int64_t offset,
                                                plumb_layout target_layout, const void* source,
                                                plumb_layout source_layout,
                                                plumb_request* request) {
  note_call_site();
  return issue_general(__func__, window,
                       {.verb = Verb::put,
                        .rank = rank,
                        .offset = offset,
                        .target = target_layout,
                        .source = source,
                        .source_layout = source_layout,
                        .request = request});
}

[[gnu::noinline]] plumb_status plumb_get_layout(plumb_window window, int rank, int64_t offset,
                                                plumb_layout target_layout, void* result,
                                                plumb_layout result_layout,
                                                plumb_request* request) {
  note_call_site();
  return issue_general(__func__, window,
                       {.verb = Verb::get,
                        .rank = rank,
                        .offset = offset,
                        .target = target_layout,
                        .result = result,
                        .result_layout = result_layout,
                        .request = request});
}

[[gnu::noinline]] plumb_status plumb_accumulate_layout(plumb_window window, int rank,
                                                       int64_t offset, plumb_layout target_layout,
                                                       const void* source,
                                                       plumb_layout source_layout, plumb_op op,
                                                       plumb_request* request) {
  note_call_site();
  return issue_general(__func__, window,
                       {.verb = Verb::accumulate,
                        .op = op,
                        .rank = rank,
                        .offset = offset,
                        .target = target_layout,
                        .source = source,
                        .source_layout = source_layout,
                        .request = request});
}

[[gnu::noinline]] plumb_status plumb_get_accumulate_layout(
    plumb_window window, int rank, int64_t offset, plumb_layout target_layout, const void* source,
    plumb_layout source_layout, void* result, plumb_layout result_layout, plumb_op op,
    plumb_request* request) {
  note_call_site();
  return issue_general(__func__, window,
                       {.verb = Verb::get_accumulate,
                        .op = op,
                        .rank = rank,
                        .offset = offset,
                        .target = target_layout,
                        .source = source,
                        .source_layout = source_layout,
                        .result = result,
                        .result_layout = result_layout,
                        .request = request});
}

[[gnu::noinline]] plumb_status plumb_request_wait(plumb_request* request) {
  note_call_site();
  return guarded(__func__, [&] {
    return status_of(advance_request(request, [](Window& window, Ticket ticket) -> Result<bool> {
      PLUMB_TRY(window.wait(ticket));
      return true;
    }));
  });
}

[[gnu::noinline]] plumb_status plumb_request_test(plumb_request* request, bool* done) {
  note_call_site();
  return guarded(__func__, [&]() -> Status {
    PLUMB_TRY(check_pointer(done, "done"));
    PLUMB_LET(complete, advance_request(request, [](Window& window, Ticket ticket) {
                return window.test(ticket);
              }));
    *done = complete;
    return {};
  });
}
