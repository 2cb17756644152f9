// The host's messages and collective calls. The host does the work of each. The adapter shows the
// checker that order has passed, and serves peers while a host without a progress hook would block.

#include <tuple>

#include "mpi/entry.hpp"
#include "mpi/ordering.hpp"
#include "mpi/serving_calls.hpp"

namespace plumb::mpi {

// Each role reads what it needs from a tuple of a call's arguments.
namespace role {

template <std::size_t kAt>
Envelope envelope_at(const auto& arguments) {
  return {std::get<kAt>(arguments), std::get<kAt + 1>(arguments)};
}

template <std::size_t kBack, class Arguments>
auto from_end(const Arguments& arguments) {
  return std::get<std::tuple_size_v<Arguments> - kBack>(arguments);
}

OrderingCall sending(const auto& arguments, const OrderingCall& call) {
  return with_payload(call, std::get<0>(arguments), std::get<1>(arguments), std::get<2>(arguments));
}

struct Send {
  static OrderingCall of(const auto& a) {
    return sending(a, as_exchange(std::get<5>(a), envelope_at<3>(a), {}));
  }
};
struct SynchronousSendInit {
  static OrderingCall of(const auto& a) {
    return as_synchronous_send(std::get<5>(a), envelope_at<3>(a));
  }
};
struct SynchronousSend {
  static OrderingCall of(const auto& a) { return sending(a, SynchronousSendInit::of(a)); }
};
struct Receive {
  static OrderingCall of(const auto& a) {
    return as_exchange(std::get<5>(a), {}, envelope_at<3>(a));
  }
};
struct Probe {
  static OrderingCall of(const auto& a) {
    OrderingCall call = as_exchange(std::get<2>(a), {}, envelope_at<0>(a));
    call.posts_receive = false;
    return call;
  }
};
template <std::size_t kSource>
struct Exchange {
  static OrderingCall of(const auto& a) {
    return sending(
        a, as_exchange(std::get<kSource + 2>(a), envelope_at<3>(a), envelope_at<kSource>(a)));
  }
};
template <std::size_t kComm>
struct NonblockingExchange {
  static OrderingCall of(const auto& a) {
    return as_nonblocking_exchange(std::get<kComm>(a), envelope_at<3>(a));
  }
};
struct PostedReceive {
  static OrderingCall of(const auto& /*a*/) { return {.posts_receive = true}; }
};
struct MatchedReceive {
  static OrderingCall of(const auto& /*a*/) {
    return {.receives_from = OrderingCall::kUnknown, .posts_receive = true};
  }
};
// The request may be of any kind.
struct PersistentStart {
  static OrderingCall of(const auto& /*a*/) {
    return {.sends_to = OrderingCall::kUnknown, .posts_receive = true, .starts_collective = true};
  }
};
struct Barrier {
  static OrderingCall of(const auto& a) { return as_barrier(from_end<1>(a)); }
};
struct Collective {
  static OrderingCall of(const auto& a) { return as_collective(from_end<1>(a)); }
};
struct Spread {
  static OrderingCall of(const auto& a) { return as_spread_from(from_end<1>(a), from_end<2>(a)); }
};
struct Collection {
  static OrderingCall of(const auto& a) { return as_collection_at(from_end<1>(a), from_end<2>(a)); }
};
struct SomeRanks {
  static OrderingCall of(const auto& /*a*/) { return {.meeting = OrderingCall::Meeting::of_some}; }
};
struct NonblockingCollective {
  static OrderingCall of(const auto& /*a*/) { return {.starts_collective = true}; }
};

}  // namespace role

template <class Role, class Host>
struct OrderingEntry;

template <class Role, SymbolName kSymbol, class... Arguments>
struct OrderingEntry<Role, HostCall<kSymbol, int(Arguments...)>> {
  using Host = HostCall<kSymbol, int(Arguments...)>;

  // A tool that wraps the MPI_ name and finds the host by itself keeps its calls.
  [[gnu::always_inline]] static int plain(Arguments... arguments) {
    static const auto kTool =
        std::bit_cast<int (*)(Arguments...)>(bypassing_wrapper(Host::name().data()));
    return passing_order([&] { return Role::of(std::tuple(arguments...)); },
                         [&] {
                           return kTool != nullptr ? kTool(arguments...)
                                                   : serving::call(Host{}, arguments...);
                         });
  }
  [[gnu::always_inline]] static int profiling(Arguments... arguments) {
    return passing_order([&] { return Role::of(std::tuple(arguments...)); },
                         [&] { return serving::call(Host{}, arguments...); });
  }
};

// PLUMB_EXPORT wants one argument for each parameter.
#define PLUMB_LIST_1 _
#define PLUMB_LIST_2 _, _
#define PLUMB_LIST_3 _, _, _
#define PLUMB_LIST_4 _, _, _, _
#define PLUMB_LIST_5 _, _, _, _, _
#define PLUMB_LIST_6 _, _, _, _, _, _
#define PLUMB_LIST_7 _, _, _, _, _, _, _
#define PLUMB_LIST_8 _, _, _, _, _, _, _, _
#define PLUMB_LIST_9 _, _, _, _, _, _, _, _, _
#define PLUMB_LIST_10 _, _, _, _, _, _, _, _, _, _
#define PLUMB_LIST_11 _, _, _, _, _, _, _, _, _, _, _
#define PLUMB_LIST_12 _, _, _, _, _, _, _, _, _, _, _, _

// Exports MPI_name and PMPI_name, which have `count` parameters.
#define PLUMB_ORDERING(name, count, Role)                                       \
  using Ordering##name = OrderingEntry<role::Role, decltype(PLUMB_HOST(name))>; \
  PLUMB_EXPORT(MPI_##name, Ordering##name::plain, PLUMB_LIST_##count);          \
  PLUMB_EXPORT(PMPI_##name, Ordering##name::profiling, PLUMB_LIST_##count)

// Also the form with large counts, where the host has it.
#if MPI_VERSION >= 4
#define PLUMB_ORDERING_WITH_COUNTS(name, count, Role) \
  PLUMB_ORDERING(name, count, Role);                  \
  PLUMB_ORDERING(name##_c, count, Role)
#else
#define PLUMB_ORDERING_WITH_COUNTS(name, count, Role) PLUMB_ORDERING(name, count, Role)
#endif

PLUMB_ORDERING_WITH_COUNTS(Send, 6, Send);
PLUMB_ORDERING_WITH_COUNTS(Bsend, 6, Send);
PLUMB_ORDERING_WITH_COUNTS(Rsend, 6, Send);
PLUMB_ORDERING_WITH_COUNTS(Ssend, 6, SynchronousSend);
PLUMB_ORDERING_WITH_COUNTS(Isend, 7, Send);
PLUMB_ORDERING_WITH_COUNTS(Ibsend, 7, Send);
PLUMB_ORDERING_WITH_COUNTS(Irsend, 7, Send);
PLUMB_ORDERING_WITH_COUNTS(Issend, 7, SynchronousSend);
PLUMB_ORDERING_WITH_COUNTS(Recv, 7, Receive);
PLUMB_ORDERING_WITH_COUNTS(Irecv, 7, PostedReceive);
PLUMB_ORDERING_WITH_COUNTS(Mrecv, 5, MatchedReceive);
PLUMB_ORDERING_WITH_COUNTS(Imrecv, 5, PostedReceive);
PLUMB_ORDERING_WITH_COUNTS(Sendrecv, 12, Exchange<8>);
PLUMB_ORDERING_WITH_COUNTS(Sendrecv_replace, 9, Exchange<5>);
PLUMB_ORDERING_WITH_COUNTS(Ssend_init, 7, SynchronousSendInit);

PLUMB_ORDERING(Probe, 4, Probe);
PLUMB_ORDERING(Iprobe, 5, Probe);
PLUMB_ORDERING(Mprobe, 5, Probe);
PLUMB_ORDERING(Improbe, 6, Probe);
PLUMB_ORDERING(Start, 1, PersistentStart);
PLUMB_ORDERING(Startall, 2, PersistentStart);

PLUMB_ORDERING(Barrier, 1, Barrier);
PLUMB_ORDERING(Ibarrier, 2, NonblockingCollective);
PLUMB_ORDERING_WITH_COUNTS(Bcast, 5, Spread);
PLUMB_ORDERING_WITH_COUNTS(Scatter, 8, Spread);
PLUMB_ORDERING_WITH_COUNTS(Scatterv, 9, Spread);
PLUMB_ORDERING_WITH_COUNTS(Gather, 8, Collection);
PLUMB_ORDERING_WITH_COUNTS(Gatherv, 9, Collection);
PLUMB_ORDERING_WITH_COUNTS(Reduce, 7, Collection);
PLUMB_ORDERING_WITH_COUNTS(Allgather, 7, Collective);
PLUMB_ORDERING_WITH_COUNTS(Allgatherv, 8, Collective);
PLUMB_ORDERING_WITH_COUNTS(Alltoall, 7, Collective);
PLUMB_ORDERING_WITH_COUNTS(Alltoallv, 9, Collective);
PLUMB_ORDERING_WITH_COUNTS(Alltoallw, 9, Collective);
PLUMB_ORDERING_WITH_COUNTS(Allreduce, 6, Collective);
PLUMB_ORDERING_WITH_COUNTS(Reduce_scatter, 6, Collective);
PLUMB_ORDERING_WITH_COUNTS(Reduce_scatter_block, 6, Collective);
PLUMB_ORDERING_WITH_COUNTS(Scan, 6, SomeRanks);
PLUMB_ORDERING_WITH_COUNTS(Exscan, 6, SomeRanks);
PLUMB_ORDERING_WITH_COUNTS(Neighbor_allgather, 7, SomeRanks);
PLUMB_ORDERING_WITH_COUNTS(Neighbor_allgatherv, 8, SomeRanks);
PLUMB_ORDERING_WITH_COUNTS(Neighbor_alltoall, 7, SomeRanks);
PLUMB_ORDERING_WITH_COUNTS(Neighbor_alltoallv, 9, SomeRanks);
PLUMB_ORDERING_WITH_COUNTS(Neighbor_alltoallw, 9, SomeRanks);

PLUMB_ORDERING_WITH_COUNTS(Ibcast, 6, NonblockingCollective);
PLUMB_ORDERING_WITH_COUNTS(Iscatter, 9, NonblockingCollective);
PLUMB_ORDERING_WITH_COUNTS(Iscatterv, 10, NonblockingCollective);
PLUMB_ORDERING_WITH_COUNTS(Igather, 9, NonblockingCollective);
PLUMB_ORDERING_WITH_COUNTS(Igatherv, 10, NonblockingCollective);
PLUMB_ORDERING_WITH_COUNTS(Ireduce, 8, NonblockingCollective);
PLUMB_ORDERING_WITH_COUNTS(Iallgather, 8, NonblockingCollective);
PLUMB_ORDERING_WITH_COUNTS(Iallgatherv, 9, NonblockingCollective);
PLUMB_ORDERING_WITH_COUNTS(Ialltoall, 8, NonblockingCollective);
PLUMB_ORDERING_WITH_COUNTS(Ialltoallv, 10, NonblockingCollective);
PLUMB_ORDERING_WITH_COUNTS(Ialltoallw, 10, NonblockingCollective);
PLUMB_ORDERING_WITH_COUNTS(Iallreduce, 7, NonblockingCollective);
PLUMB_ORDERING_WITH_COUNTS(Ireduce_scatter, 7, NonblockingCollective);
PLUMB_ORDERING_WITH_COUNTS(Ireduce_scatter_block, 7, NonblockingCollective);
PLUMB_ORDERING_WITH_COUNTS(Iscan, 7, NonblockingCollective);
PLUMB_ORDERING_WITH_COUNTS(Iexscan, 7, NonblockingCollective);
PLUMB_ORDERING_WITH_COUNTS(Ineighbor_allgather, 8, NonblockingCollective);
PLUMB_ORDERING_WITH_COUNTS(Ineighbor_allgatherv, 9, NonblockingCollective);
PLUMB_ORDERING_WITH_COUNTS(Ineighbor_alltoall, 8, NonblockingCollective);
PLUMB_ORDERING_WITH_COUNTS(Ineighbor_alltoallv, 10, NonblockingCollective);
PLUMB_ORDERING_WITH_COUNTS(Ineighbor_alltoallw, 10, NonblockingCollective);

// No rank can return from these before others have called them.
PLUMB_ORDERING(Comm_dup, 2, SomeRanks);
PLUMB_ORDERING(Comm_dup_with_info, 3, SomeRanks);
PLUMB_ORDERING(Comm_split, 4, SomeRanks);
PLUMB_ORDERING(Comm_split_type, 5, SomeRanks);
PLUMB_ORDERING(Comm_create, 3, SomeRanks);
PLUMB_ORDERING(Comm_create_group, 4, SomeRanks);
PLUMB_ORDERING(Cart_create, 6, SomeRanks);
PLUMB_ORDERING(Cart_sub, 3, SomeRanks);
PLUMB_ORDERING(Graph_create, 6, SomeRanks);
PLUMB_ORDERING(Dist_graph_create, 9, SomeRanks);
PLUMB_ORDERING(Dist_graph_create_adjacent, 10, SomeRanks);
PLUMB_ORDERING(Intercomm_create, 6, SomeRanks);
PLUMB_ORDERING(Intercomm_merge, 3, SomeRanks);
PLUMB_ORDERING(Comm_idup, 3, NonblockingCollective);

#if MPI_VERSION >= 4
PLUMB_ORDERING_WITH_COUNTS(Isendrecv, 12, NonblockingExchange<10>);
PLUMB_ORDERING_WITH_COUNTS(Isendrecv_replace, 9, NonblockingExchange<7>);
PLUMB_ORDERING(Pready, 2, PersistentStart);
PLUMB_ORDERING(Pready_range, 3, PersistentStart);
PLUMB_ORDERING(Pready_list, 3, PersistentStart);
PLUMB_ORDERING(Parrived, 3, MatchedReceive);
#endif

}  // namespace plumb::mpi
