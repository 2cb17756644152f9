#include "mpi/teams.hpp"

#include <chrono>

#include "base/report.hpp"
#include "base/settings.hpp"
#include "bootstrap/exchange.hpp"
#include "mpi/adapter.hpp"
#include "mpi/ordering.hpp"
#include "mpi/polling.hpp"

namespace plumb::mpi {
namespace {

// Where no mark tells, a rank without the adapter looks like one that is late.
void warn_of_long_wait(std::chrono::milliseconds waited) {
  core::warn_once(fmt::format(
      "rank {} has waited {:g} s for the others to create a window, and waits on; unless a rank is "
      "only late, it has no adapter or has PLUMB_SERVE=false: start all with plumb-mpi, or none",
      world_rank(), std::chrono::duration<double>(waited).count()));
}

Status gather_over(MPI_Comm comm, core::ConstBytes mine, core::Bytes all) {
  const auto bytes = static_cast<int>(mine.size());
  MPI_Request request{};
  PLUMB_TRY(
      PLUMB_HOST(Iallgather)
          .checked(mine.data(), bytes, MPI_BYTE, all.data(), bytes, MPI_BYTE, comm, &request));
  bool may_warn = core::settings().ok();
  const auto start = std::chrono::steady_clock::now();
  return poll_until_complete(
      request,
      [&] {
        if (!may_warn || std::chrono::steady_clock::now() - start < core::settings()->timeout)
          return;
        may_warn = false;
        if (adapter.presence.is_first_to_ask("late")) warn_of_long_wait(core::settings()->timeout);
      },
      comm);
}

Result<std::shared_ptr<core::Team>> join_team(MPI_Comm comm, core::Runtime& runtime,
                                              const Status& refusal) {
  int rank = 0;
  int size = 0;
  PLUMB_TRY(PLUMB_HOST(Comm_rank).checked(comm, &rank));
  PLUMB_TRY(PLUMB_HOST(Comm_size).checked(comm, &size));
  const auto exchange = core::exchange_over(
      rank, size,
      [comm](core::ConstBytes mine, core::Bytes all) { return gather_over(comm, mine, all); });
  return runtime.join(*exchange, refusal);
}

}  // namespace

std::shared_ptr<core::Team> TeamTable::find(MPI_Comm comm) {
  const auto teams = teams_.lock();
  const auto found = teams->find(comm);
  return found != teams->end() ? found->second : nullptr;
}

Result<std::shared_ptr<core::Team>> TeamTable::join(MPI_Comm comm, core::Runtime& runtime,
                                                    const Status& refusal) {
  describe_job_around(comm);
  PLUMB_LET(team, join_team(comm, runtime, refusal));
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
