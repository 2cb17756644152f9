#pragma once

// The host's blocking calls as loops of its tests, in which the adapter serves plumb's peers; see
// HostWaits. Each keeps the host's results and statuses.

#include <sched.h>

#include <string_view>
#include <tuple>

#include "mpi/adapter.hpp"

namespace plumb::mpi::serving {

// Runs `test(int* done)`, a call of the host's, until it is done or fails. It spins, as the host
// would, unless ranks share a processor.
template <class Test>
int until(Test test) {
  for (int done = 0;;) {
    if (const int code = test(&done); code != MPI_SUCCESS || done != 0) return code;
    core::Runtime* runtime = adapter.host_waits.runtime();
    if (runtime != nullptr && !runtime->serve() && runtime->is_crowded()) ::sched_yield();
  }
}

inline int wait(MPI_Request* request, MPI_Status* status = MPI_STATUS_IGNORE) {
  return until([&](int* done) { return PLUMB_HOST(Test)(request, done, status); });
}

// For a call whose nonblocking form has the same arguments, and a request.
template <class Start, class... Arguments>
int start_and_wait(Start start, Arguments... arguments) {
  MPI_Request request{};
  const int code = start(arguments..., &request);
  return code != MPI_SUCCESS ? code : wait(&request);
}

// By a probe, since MPICH 4.0 raises a request's error, such as a truncation, on MPI_COMM_WORLD and
// not on the receive's communicator. Arguments that are plainly bad must not wait for a message.
template <class Receive, class Count>
int receive(Receive host, void* buffer, Count count, MPI_Datatype type, int source, int tag,
            MPI_Comm comm, MPI_Status* status) {
  if (count >= 0 && type != MPI_DATATYPE_NULL && status != nullptr) {
    const int code = until([&](int* found) {
      return PLUMB_HOST(Iprobe)(source, tag, comm, found, MPI_STATUS_IGNORE);
    });
    if (code != MPI_SUCCESS) return code;
  }
  return host(buffer, count, type, source, tag, comm, status);
}

template <class... Receiving>
int send_and_receive(const void* sent, int count, MPI_Datatype type, int to, int tag,
                     Receiving... receiving) {
  const MPI_Comm comm = std::get<5>(std::tuple(receiving...));
  MPI_Request request{};
  if (const int code = PLUMB_HOST(Isend)(sent, count, type, to, tag, comm, &request)) return code;
  const int received = receive(PLUMB_HOST(Recv), receiving...);
  if (received == MPI_SUCCESS) return wait(&request);
  (void)wait(&request);
  return received;
}

// Another algorithm might round otherwise. So the ranks only meet here, which a reduction to all
// needs anyway, and the host's own call then has little to wait for.
template <class Reduce, class Count>
int reduce_to_all(Reduce host, const void* source, void* result, Count count, MPI_Datatype type,
                  MPI_Op op, MPI_Comm comm) {
  const int code = count > 0 ? start_and_wait(PLUMB_HOST(Ibarrier), comm) : MPI_SUCCESS;
  return code != MPI_SUCCESS ? code : host(source, result, count, type, op, comm);
}

template <class Host, class... Arguments>
int collective(Host host, Arguments... arguments) {
  constexpr std::string_view kName = Host::name();
  if constexpr (kName == "MPI_Barrier") return start_and_wait(PLUMB_HOST(Ibarrier), arguments...);
  if constexpr (kName == "MPI_Bcast") return start_and_wait(PLUMB_HOST(Ibcast), arguments...);
#if MPI_VERSION >= 4
  if constexpr (kName == "MPI_Bcast_c") return start_and_wait(PLUMB_HOST(Ibcast_c), arguments...);
#endif
  if constexpr (kName.starts_with("MPI_Allreduce")) return reduce_to_all(host, arguments...);
}

inline int wait_all(int count, MPI_Request* requests, MPI_Status* statuses) {
  return until([&](int* done) { return PLUMB_HOST(Testall)(count, requests, done, statuses); });
}

inline int wait_any(int count, MPI_Request* requests, int* index, MPI_Status* status) {
  return until(
      [&](int* done) { return PLUMB_HOST(Testany)(count, requests, index, done, status); });
}

inline int wait_some(int count, MPI_Request* requests, int* completed, int* indices,
                     MPI_Status* statuses) {
  return until([&](int* done) {
    const int code = PLUMB_HOST(Testsome)(count, requests, completed, indices, statuses);
    *done = code != MPI_SUCCESS || *completed != 0 ? 1 : 0;
    return code;
  });
}

inline int probe(int source, int tag, MPI_Comm comm, MPI_Status* status) {
  return until([&](int* found) { return PLUMB_HOST(Iprobe)(source, tag, comm, found, status); });
}

inline int probe(int source, int tag, MPI_Comm comm, MPI_Message* message, MPI_Status* status) {
  return until(
      [&](int* found) { return PLUMB_HOST(Improbe)(source, tag, comm, found, message, status); });
}

// Any other call is the host's, after one turn for the peers: programs loop on its tests.
template <class Host, class... Arguments>
[[gnu::noinline]] int own_call(core::Runtime& runtime, Host host, Arguments... arguments) {
  constexpr std::string_view kName = Host::name();
  if constexpr (kName == "MPI_Send") return start_and_wait(PLUMB_HOST(Isend), arguments...);
  if constexpr (kName == "MPI_Ssend") return start_and_wait(PLUMB_HOST(Issend), arguments...);
  if constexpr (kName == "MPI_Recv" || kName == "MPI_Recv_c") return receive(host, arguments...);
  if constexpr (kName == "MPI_Sendrecv") return send_and_receive(arguments...);
  if constexpr (kName == "MPI_Probe" || kName == "MPI_Mprobe") return probe(arguments...);
  if constexpr (kName == "MPI_Wait") return wait(arguments...);
  if constexpr (kName == "MPI_Waitall") return wait_all(arguments...);
  if constexpr (kName == "MPI_Waitany") return wait_any(arguments...);
  if constexpr (kName == "MPI_Waitsome") return wait_some(arguments...);
  runtime.serve();
  return host(arguments...);
}

constexpr bool is_collective(std::string_view name) {
  return name == "MPI_Barrier" || name.starts_with("MPI_Bcast") ||
         name.starts_with("MPI_Allreduce");
}

constexpr bool waits_or_polls(std::string_view name) {
  return name == "MPI_Send" || name == "MPI_Ssend" || name == "MPI_Sendrecv" ||
         name == "MPI_Probe" || name.starts_with("MPI_Recv") || name.ends_with("probe") ||
         name.starts_with("MPI_Wait") || name.starts_with("MPI_Test") ||
         name.starts_with("MPI_Request_get_status");
}

// `host(arguments...)`, or its like. It costs one load until a window needs messages.
template <class Host, class... Arguments>
[[gnu::always_inline]] inline int call(Host host, Arguments... arguments) {
  if constexpr (Abi::kMayLackHook && is_collective(Host::name())) {
    const MPI_Comm comm = std::get<sizeof...(Arguments) - 1>(std::tuple(arguments...));
    if (adapter.host_waits.has_agreed(comm)) return collective(host, arguments...);
  } else if constexpr (Abi::kMayLackHook && waits_or_polls(Host::name())) {
    core::Runtime* runtime = adapter.host_waits.runtime();
    if (runtime != nullptr && runtime->needs_serving())
      return own_call(*runtime, host, arguments...);
  }
  return host(arguments...);
}

}  // namespace plumb::mpi::serving
