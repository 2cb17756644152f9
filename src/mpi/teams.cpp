#include "mpi/teams.hpp"

#include "bootstrap/exchange.hpp"
#include "mpi/polling.hpp"

namespace plumb::mpi {
namespace {

// MPICH's blocking collectives never yield, which costs time slices if ranks share a core.
Status gather_over(MPI_Comm comm, core::ConstBytes mine, core::Bytes all) {
  const auto bytes = static_cast<int>(mine.size());
  MPI_Request request{};
  PLUMB_TRY(
      PLUMB_HOST(Iallgather)
          .checked(mine.data(), bytes, MPI_BYTE, all.data(), bytes, MPI_BYTE, comm, &request));
  for (core::Backoff backoff;; pause_or_yield(backoff)) {
    int done = 0;
    PLUMB_TRY(PLUMB_HOST(Test).checked(&request, &done, MPI_STATUS_IGNORE));
    if (done != 0) return {};
  }
}

Result<std::shared_ptr<core::Team>> join_team(MPI_Comm comm, core::Runtime& runtime) {
  int rank = 0;
  int size = 0;
  PLUMB_TRY(PLUMB_HOST(Comm_rank).checked(comm, &rank));
  PLUMB_TRY(PLUMB_HOST(Comm_size).checked(comm, &size));
  const auto exchange = core::exchange_over(
      rank, size,
      [comm](core::ConstBytes mine, core::Bytes all) { return gather_over(comm, mine, all); });
  return runtime.join(*exchange);
}

}  // namespace

Result<std::shared_ptr<core::Team>> TeamTable::find_or_join(MPI_Comm comm, core::Runtime& runtime) {
  if (const auto teams = teams_.lock(); teams->contains(comm)) return teams->at(comm);
  PLUMB_LET(team, join_team(comm, runtime));
  PLUMB_LET(keyval, keyval_.get(PLUMB_HOST(Comm_create_keyval), evict));
  PLUMB_TRY(PLUMB_HOST(Comm_set_attr).checked(comm, keyval, this));
  teams_.lock()->emplace(comm, team);
  return team;
}

void TeamTable::clear() {
  teams_.lock()->clear();
  keyval_.forget();
}

// Windows keep their team beyond its communicator.
int TeamTable::evict(MPI_Comm comm, int /*keyval*/, void* table, void* /*state*/) {
  static_cast<TeamTable*>(table)->teams_.lock()->erase(comm);
  return MPI_SUCCESS;
}

}  // namespace plumb::mpi
