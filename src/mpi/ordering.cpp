#include "mpi/ordering.hpp"

#include "base/bytes.hpp"
#include "base/settings.hpp"

namespace plumb::mpi {
namespace {

using Meeting = OrderingCall::Meeting;

bool is_plain(MPI_Comm comm) {
  int is_inter = 1;
  return comm != MPI_COMM_NULL && world_is_open() &&
         PLUMB_HOST(Comm_test_inter)(comm, &is_inter) == MPI_SUCCESS && is_inter == 0;
}

int size_of(MPI_Comm comm) {
  int size = 0;
  PLUMB_HOST(Comm_size)(comm, &size);
  return size;
}

int rank_in(MPI_Comm comm) {
  int rank = 0;
  PLUMB_HOST(Comm_rank)(comm, &rank);
  return rank;
}

// Gives `use` the groups of `comm` and of the world.
template <class Use>
void with_groups(MPI_Comm comm, Use use) {
  MPI_Group group{};
  MPI_Group world{};
  PLUMB_HOST(Comm_group)(comm, &group);
  PLUMB_HOST(Comm_group)(MPI_COMM_WORLD, &world);
  use(group, world);
  PLUMB_HOST(Group_free)(&group);
  PLUMB_HOST(Group_free)(&world);
}

int job_rank_of(MPI_Comm comm, int rank) {
  if (rank == MPI_PROC_NULL) return OrderingCall::kNobody;
  if (rank < 0) return OrderingCall::kUnknown;
  if (comm == MPI_COMM_WORLD) return rank;
  if (!is_plain(comm) || rank >= size_of(comm)) return OrderingCall::kUnknown;
  int found = MPI_UNDEFINED;
  with_groups(comm, [&](MPI_Group group, MPI_Group world) {
    PLUMB_HOST(Group_translate_ranks)(group, 1, &rank, world, &found);
  });
  if (found != MPI_UNDEFINED) return found;
  core::race::note_unseen_order();
  return OrderingCall::kUnknown;
}

bool is_whole_job(MPI_Comm comm) {
  if (comm == MPI_COMM_WORLD) return true;
  int likeness = MPI_UNEQUAL;
  if (is_plain(comm)) PLUMB_HOST(Comm_compare)(comm, MPI_COMM_WORLD, &likeness);
  return likeness != MPI_UNEQUAL;
}

bool lies_in_world(MPI_Comm comm) {
  int strangers = 0;
  with_groups(comm, [&](MPI_Group group, MPI_Group world) {
    MPI_Group both{};
    PLUMB_HOST(Group_union)(world, group, &both);
    PLUMB_HOST(Group_size)(both, &strangers);
    PLUMB_HOST(Group_free)(&both);
  });
  return strangers == size_of(MPI_COMM_WORLD);
}

int known_tag(int tag) { return tag < 0 ? OrderingCall::kUnknown : tag; }

}  // namespace

OrderingCall as_exchange(MPI_Comm comm, Envelope to, Envelope from) {
  return {.sends_to = job_rank_of(comm, to.rank),
          .send_tag = known_tag(to.tag),
          .receives_from = job_rank_of(comm, from.rank),
          .receive_tag = known_tag(from.tag),
          .posts_receive = from.rank != MPI_PROC_NULL};
}

OrderingCall as_synchronous_send(MPI_Comm comm, Envelope to) {
  OrderingCall call = as_exchange(comm, to, {});
  call.awaits_receiver = to.rank != MPI_PROC_NULL;
  return call;
}

OrderingCall as_nonblocking_exchange(MPI_Comm comm, Envelope to) {
  OrderingCall call = as_exchange(comm, to, {});
  call.posts_receive = true;
  return call;
}

OrderingCall as_collective(MPI_Comm comm) {
  if (is_whole_job(comm)) return {.meeting = Meeting::of_job};
  return {.meeting = is_plain(comm) && size_of(comm) == 1 ? Meeting::none : Meeting::of_some};
}

OrderingCall as_barrier(MPI_Comm comm) {
  OrderingCall call = as_collective(comm);
  if (call.meeting == Meeting::of_job) call.meeting = Meeting::barrier_of_job;
  return call;
}

// These two order only in the direction of their data.
OrderingCall as_spread_from(MPI_Comm comm, int root) {
  if (!is_plain(comm)) return as_collective(comm);
  if (root == rank_in(comm)) return {.sends_to = OrderingCall::kUnknown};
  return {.receives_from = job_rank_of(comm, root)};
}

OrderingCall as_collection_at(MPI_Comm comm, int root) {
  if (!is_plain(comm)) return as_collective(comm);
  if (root == rank_in(comm)) return {.receives_from = OrderingCall::kUnknown};
  return {.sends_to = job_rank_of(comm, root)};
}

OrderingCall with_payload(OrderingCall send, const void* buffer, MPI_Count count,
                          MPI_Datatype type) {
  if (send.sends_to == OrderingCall::kNobody || count <= 0 || type == MPI_DATATYPE_NULL)
    return send;
  MPI_Aint first = 0;
  MPI_Aint extent = 0;
  if (PLUMB_HOST(Type_get_true_extent)(type, &first, &extent) == MPI_SUCCESS && extent > 0) {
    send.sent_byte = core::address_of(buffer) + static_cast<std::uintptr_t>(first);
  }
  return send;
}

void describe_job_around(MPI_Comm comm) {
  if (!core::settings().ok() || !core::settings()->check) return;
  if (!world_is_open()) return core::race::describe_job({.rank = world_rank()});
  int level = MPI_THREAD_MULTIPLE;
  PLUMB_HOST(Query_thread)(&level);
  core::race::describe_job({.rank = world_rank(),
                            .size = size_of(MPI_COMM_WORLD),
                            .may_use_threads = level == MPI_THREAD_MULTIPLE});
  // With PLUMB_SERVE=false, other windows go to the host unseen.
  if (!lies_in_world(comm) || core::serve_setting({}) == core::Serve::never)
    core::race::note_unseen_order();
}

}  // namespace plumb::mpi
