#pragma once

// The host's calls that pass order between ranks, as the checker needs to know them.

#include "base/program_call.hpp"
#include "diagnosis/check/job_order.hpp"
#include "mpi/host.hpp"

namespace plumb::mpi {

using core::race::OrderingCall;

// One end of a message: a rank of the call's communicator, and a tag.
struct Envelope {
  int rank = MPI_PROC_NULL;
  int tag = MPI_ANY_TAG;
};

// Each describes one kind of call. A bad argument is left for the host to report.
OrderingCall as_exchange(MPI_Comm comm, Envelope to, Envelope from);
OrderingCall as_synchronous_send(MPI_Comm comm, Envelope to);
OrderingCall as_nonblocking_exchange(MPI_Comm comm, Envelope to);
OrderingCall as_collective(MPI_Comm comm);
OrderingCall as_barrier(MPI_Comm comm);
OrderingCall as_spread_from(MPI_Comm comm, int root);
OrderingCall as_collection_at(MPI_Comm comm, int root);

// Adds to the description of a send where its data begins.
OrderingCall with_payload(OrderingCall send, const void* buffer, MPI_Count count,
                          MPI_Datatype type);

// Tells the checker of the job, before a window is made on `comm`.
void describe_job_around(MPI_Comm comm);

// Runs `call()`, which is the host's. `describe()` is asked only if the checker is on.
template <class Describe, class Call>
[[gnu::always_inline]] inline int passing_order(Describe describe, Call call) {
  if (!core::race::is_checking()) [[likely]] {
    return call();
  }
  core::note_call_site();
  const OrderingCall order = describe();
  core::race::call_begins(order);
  const int code = call();
  core::race::call_ends(order);
  return code;
}

}  // namespace plumb::mpi
