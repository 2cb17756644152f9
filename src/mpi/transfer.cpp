#include "mpi/transfer.hpp"

#include "mpi/leniency.hpp"
#include "mpi/mismatch.hpp"

namespace plumb::mpi {
namespace {

using core::Op;
using core::Verb;

// `role` names the buffer in messages.
Status check_items(Items items, std::string_view role, Op op, const Datatype*& type) {
  if (items.count < 0) return fail(Code::count, "the {} count {} is negative", role, items.count);
  const Result<const Datatype*> found = adapter.datatypes.find(items.type);
  PLUMB_TRY(found.status().within(role));
  type = *found;
  if (type->opaque && op != Op::replace && op != Op::no_op) {
    return fail(Code::type,
                "plumb has no arithmetic for the {} datatype; use MPI_REPLACE, or leave the window "
                "to the host MPI with the info key plumb_serve=false",
                role);
  }
  return {};
}

[[gnu::always_inline]] inline Status describe(Items items, std::string_view role, Op op,
                                              core::Shape& shape) {
  const Datatype* type = adapter.datatypes.cached(items.type);
  if (type == nullptr || type->opaque || items.count < 0) [[unlikely]] {
    PLUMB_TRY(check_items(items, role, op, type));
  }
  shape = {type->layout.get(), static_cast<std::uint64_t>(items.count)};
  return {};
}

// Fetch-and-op and compare-and-swap, for which MPI allows only some predefined types.
[[gnu::always_inline]] inline Status issue_on_one_item(core::Window& window,
                                                       const core::Operation& operation,
                                                       MPI_Datatype handle) {
  const Datatype* type = adapter.datatypes.cached(handle);
  if (type == nullptr) [[unlikely]] {
    PLUMB_LET(found, adapter.datatypes.find(handle));
    type = found;
  }
  const bool comparable =
      type->predefined && type->dense_elements == 1 && core::info_of(type->element).comparable;
  if (operation.verb == Verb::compare_and_swap && !comparable) {
    if (kRefusesAsMpich<>) {
      return fail(Code::type, "compare-and-swap takes a predefined integer, boolean or byte");
    }
    return swap_bits(window, operation);
  }
  Status issued = window.issue(operation);
  if (!issued.ok()) return issue_mismatched(window, operation, std::move(issued));
  if (!type->predefined) window.note(core::Violation::mismatched_operation);
  return {};
}

// The inline path for a request-based call. A local flush that has nothing to do proves the passive
// epoch that such a call needs.
bool try_at_once(core::Window& window, MPI_Win handle, const RmaCall& call) {
  if (!window.try_flush_local(call.rank)) return false;
  switch (call.verb) {
    case Verb::put:
      return try_put(call.source, call.source_items, call.rank, call.displacement, call.target,
                     handle);
    case Verb::get:
      return try_get(call.result, call.result_items, call.rank, call.displacement, call.target,
                     handle);
    case Verb::accumulate:
      return try_accumulate(call.source, call.source_items, call.rank, call.displacement,
                            call.target, call.op, handle);
    default:
      return try_get_accumulate(call.source, call.source_items, call.result, call.result_items,
                                call.rank, call.displacement, call.target, call.op, handle);
  }
}

}  // namespace

Status issue_to_core(core::Window& window, const RmaCall& transfer, core::Ticket* ticket) {
  if (transfer.rank == MPI_PROC_NULL) return {};
  const Verb verb = transfer.verb;
  core::Operation operation{.verb = verb,
                            .rank = transfer.rank,
                            .displacement = transfer.displacement,
                            .source = transfer.source,
                            .result = transfer.result,
                            .compare = transfer.compare};
  if (transfer.signal != nullptr) operation.signal = *transfer.signal;
  if (verb == Verb::accumulate || verb == Verb::get_accumulate) {
    PLUMB_LET(op, adapter.ops.find(transfer.op));
    if (op == Op::no_op && verb == Verb::accumulate) {
      return fail(Code::op, "MPI_NO_OP is only for the calls that fetch");
    }
    operation.op = op;
  }
  PLUMB_TRY(describe(transfer.target, "target", operation.op, operation.target));
  // MPI_NO_OP ignores the origin's arguments, which may be anything.
  if (verb != Verb::get && operation.op != Op::no_op) {
    PLUMB_TRY(describe(transfer.source_items, "origin", operation.op, operation.source_shape));
  }
  if (verb != Verb::put && verb != Verb::accumulate) {
    const std::string_view role = verb == Verb::get ? "origin" : "result";
    PLUMB_TRY(describe(transfer.result_items, role, operation.op, operation.result_shape));
  }
  if (transfer.predefined_only) return issue_on_one_item(window, operation, transfer.target.type);
  Status issued = window.issue(operation, ticket);
  if (issued.ok() || operation.signal) return issued;
  return issue_mismatched(window, operation, std::move(issued));
}

Status issue(core::Window& window, MPI_Win handle, const RmaCall& transfer, MPI_Request* request) {
  PLUMB_TRY(require_output(request, "request"));
  *request = MPI_REQUEST_NULL;
  core::Ticket ticket;
  if (try_at_once(window, handle, transfer)) {
    core::complete_loads();  // The request is complete at once.
  } else {
    PLUMB_TRY(issue_to_core(window, transfer, &ticket));
  }
  PLUMB_LET(made, ticket.pending() ? adapter.requests.add(handle, window, ticket)
                                   : completed_request(adapter.stand_ins.private_comm()));
  *request = made;
  return {};
}

}  // namespace plumb::mpi
