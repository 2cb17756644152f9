#include "mpi/stand_ins.hpp"

#include "mpi/adapter.hpp"
#include "mpi/requests.hpp"

namespace plumb::mpi {
namespace {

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

void reset_stand_in(MPI_Win handle) {
  PLUMB_HOST(Win_set_errhandler)(handle, MPI_ERRORS_ARE_FATAL);
  PLUMB_HOST(Win_set_name)(handle, "");
}

}  // namespace

Result<MPI_Win> StandInPool::acquire(MPI_Comm parent) {
  const auto pool = pool_.lock();
  pool->idle.reserve(Abi::kIdleStandIns);  // So that release() cannot fail.
  if (pool->idle.empty()) {
    const Result<MPI_Win> made = make(parent);
    if (!made.ok()) {
      return fail(Code::limit,
                  "the host MPI has no window handle left after {}; free some windows or "
                  "communicators ({})",
                  pool->in_use, made.status().message());
    }
    reset_stand_in(*made);
    pool->idle.push_back(*made);
  }
  MPI_Win handle = pool->idle.back();
  pool->idle.pop_back();
  ++pool->in_use;
  return handle;
}

void StandInPool::release(MPI_Win handle, bool reusable) {
  const auto pool = pool_.lock();
  --pool->in_use;
  // Freeing it would run the delete callback that has just failed once more.
  if (!reusable) return;
  if (pool->suspended || pool->idle.size() == Abi::kIdleStandIns) {
    PLUMB_HOST(Win_free)(&handle);
    free_private_objects_if_unused(*pool);
    return;
  }
  reset_stand_in(handle);
  pool->idle.push_back(handle);
}

bool StandInPool::is_idle(MPI_Win handle) {
  if (comm_ == MPI_Comm{}) return false;
  const auto pool = pool_.lock();
  return std::find(pool->idle.begin(), pool->idle.end(), handle) != pool->idle.end();
}

void StandInPool::suspend() {
  const auto pool = pool_.lock();
  pool->suspended = true;
  for (MPI_Win& handle : pool->idle) PLUMB_HOST(Win_free)(&handle);
  pool->idle.clear();
  free_private_objects_if_unused(*pool);
}

void StandInPool::resume(bool host_ended) {
  const auto pool = pool_.lock();
  pool->suspended = false;
  if (!host_ended) return;
  pool->in_use = 0;
  comm_ = MPI_Comm{};
  progress_request_ = MPI_Request{};
}

// Of the flavours, only the allocated one works on a single process with every host.
Result<MPI_Win> StandInPool::make(MPI_Comm parent) {
  if (comm_ == MPI_Comm{}) {
    PLUMB_LET(comm, comm_of_self(parent));
    comm_ = comm;
  }
  if (!progress_request()) {
    PLUMB_LET(request, generalized_request());
    progress_request_ = request;
  }
  // A window takes a context id. Without one MPICH fails to make a communicator, but crashes here.
  MPI_Comm trial{};
  PLUMB_TRY(PLUMB_HOST(Comm_dup).checked(comm_, &trial));
  PLUMB_HOST(Comm_free)(&trial);
  void* base = nullptr;
  MPI_Win handle{};
  PLUMB_TRY(PLUMB_HOST(Win_allocate).checked(0, 1, MPI_INFO_NULL, comm_, &base, &handle));
  return handle;
}

void StandInPool::free_private_objects_if_unused(const Handles& pool) {
  if (!pool.suspended || pool.in_use != 0) return;
  if (MPI_Comm comm = comm_.exchange({}); comm != MPI_Comm{}) PLUMB_HOST(Comm_free)(&comm);
  if (MPI_Request request = progress_request_.exchange({}); request != MPI_Request{}) {
    PLUMB_HOST(Grequest_complete)(request);
    PLUMB_HOST(Request_free)(&request);
  }
}

}  // namespace plumb::mpi
