#include "mpi/stand_ins.hpp"

#include <atomic>
#include <mutex>
#include <vector>

#include "mpi/requests.hpp"

namespace plumb::mpi {
namespace {

// Each takes one of the host's context ids, of which MPICH has about 2000.
constexpr std::size_t kMaxPooled = 64;

struct StandInPool {
  std::mutex mutex;  // Also orders the collective calls on `comm`.
  std::vector<MPI_Win> idle;
  std::size_t taken = 0;
  bool suspended = false;
  // These change only while no stand-in is taken.
  std::atomic<MPI_Comm> comm{MPI_COMM_NULL};
  std::atomic<MPI_Request> endless{MPI_REQUEST_NULL};
};

StandInPool& stand_in_pool() {
  static auto& pool = *new StandInPool;
  return pool;
}

// The sessions model has no MPI_COMM_SELF to duplicate.
Result<MPI_Comm> comm_of_self(MPI_Comm parent) {
  int rank = 0;
  MPI_Group everyone{};
  MPI_Group self{};
  MPI_Comm comm{};
  PLUMB_TRY(PLUMB_HOST(Comm_rank).checked(parent, &rank));
  PLUMB_TRY(PLUMB_HOST(Comm_group).checked(parent, &everyone));
  Status status = PLUMB_HOST(Group_incl).checked(everyone, 1, &rank, &self);
  PLUMB_HOST(Group_free)(&everyone);
  PLUMB_TRY(status);
  status = PLUMB_HOST(Comm_create_group).checked(parent, self, 0, &comm);
  PLUMB_HOST(Group_free)(&self);
  PLUMB_TRY(status);
  PLUMB_HOST(Comm_set_errhandler)(comm, MPI_ERRORS_RETURN);
  return comm;
}

// Of the flavours, only the allocated one works on a single process with every host.
Result<MPI_Win> make_stand_in(StandInPool& pool, MPI_Comm parent) {
  if (pool.comm == MPI_COMM_NULL) {
    PLUMB_LET(comm, comm_of_self(parent));
    pool.comm = comm;
  }
  if (pool.endless == MPI_REQUEST_NULL) {
    PLUMB_LET(request, generalized_request());
    pool.endless = request;
  }
  void* base = nullptr;
  MPI_Win handle{};
  PLUMB_TRY(PLUMB_HOST(Win_allocate).checked(0, 1, MPI_INFO_NULL, pool.comm, &base, &handle));
  return handle;
}

void reset_stand_in(MPI_Win handle) {
  PLUMB_HOST(Win_set_errhandler)(handle, MPI_ERRORS_ARE_FATAL);
  PLUMB_HOST(Win_set_name)(handle, "");
}

void release_host_objects_if_unused(StandInPool& pool) {
  if (!pool.suspended || pool.taken != 0 || pool.comm == MPI_COMM_NULL) return;
  MPI_Comm comm = pool.comm.exchange(MPI_COMM_NULL);
  PLUMB_HOST(Comm_free)(&comm);
  MPI_Request endless = pool.endless.exchange(MPI_REQUEST_NULL);
  if (endless == MPI_REQUEST_NULL) return;
  PLUMB_HOST(Grequest_complete)(endless);
  PLUMB_HOST(Request_free)(&endless);
}

}  // namespace

Result<MPI_Win> take_stand_in(MPI_Comm parent) {
  StandInPool& pool = stand_in_pool();
  const std::lock_guard lock(pool.mutex);
  pool.idle.reserve(kMaxPooled);  // So that returning one cannot fail.
  if (pool.idle.empty()) {
    const Result<MPI_Win> made = make_stand_in(pool, parent);
    PLUMB_TRY(made.status().within("the host MPI cannot provide another window handle"));
    reset_stand_in(*made);
    pool.idle.push_back(*made);
  }
  MPI_Win handle = pool.idle.back();
  pool.idle.pop_back();
  ++pool.taken;
  return handle;
}

void return_stand_in(MPI_Win handle, bool reusable) {
  StandInPool& pool = stand_in_pool();
  const std::lock_guard lock(pool.mutex);
  --pool.taken;
  // Freeing it would run the delete callback that has just failed once more.
  if (!reusable) return;
  if (pool.suspended || pool.idle.size() == kMaxPooled) {
    PLUMB_HOST(Win_free)(&handle);
    release_host_objects_if_unused(pool);
    return;
  }
  reset_stand_in(handle);
  pool.idle.push_back(handle);
}

bool is_pooled_stand_in(MPI_Win handle) {
  StandInPool& pool = stand_in_pool();
  const std::lock_guard lock(pool.mutex);
  return std::find(pool.idle.begin(), pool.idle.end(), handle) != pool.idle.end();
}

MPI_Comm private_comm() { return stand_in_pool().comm; }

MPI_Request endless_request() { return stand_in_pool().endless; }

void suspend_pooling() {
  StandInPool& pool = stand_in_pool();
  const std::lock_guard lock(pool.mutex);
  pool.suspended = true;
  for (MPI_Win& handle : pool.idle) PLUMB_HOST(Win_free)(&handle);
  pool.idle.clear();
  release_host_objects_if_unused(pool);
}

void resume_pooling(bool host_ended) {
  StandInPool& pool = stand_in_pool();
  const std::lock_guard lock(pool.mutex);
  pool.suspended = false;
  if (!host_ended) return;
  pool.taken = 0;
  pool.comm = MPI_COMM_NULL;
  pool.endless = MPI_REQUEST_NULL;
}

}  // namespace plumb::mpi
