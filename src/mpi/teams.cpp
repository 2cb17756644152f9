#include "mpi/teams.hpp"

#include <charconv>
#include <cstdlib>
#include <map>
#include <mutex>

#include "base/counters.hpp"
#include "bootstrap/exchange.hpp"
#include "mpi/keyval.hpp"
#include "mpi/progress.hpp"

namespace plumb::mpi {
namespace {

struct RuntimeHolder {
  std::mutex mutex;
  std::unique_ptr<core::Runtime> runtime;
  bool host_is_ending = false;
};

RuntimeHolder& runtime_holder() {
  static auto& holder = *new RuntimeHolder;
  return holder;
}

// The host calls evict_team() under its own locks, so `mutex` is never held across its calls.
struct TeamTable {
  std::mutex mutex;
  std::map<MPI_Comm, std::shared_ptr<core::Team>> teams;
  Keyval keyval;
};

TeamTable& team_table() {
  static auto& table = *new TeamTable;
  return table;
}

// Windows keep their team beyond its communicator.
int evict_team(MPI_Comm comm, int /*keyval*/, void* /*value*/, void* /*state*/) {
  TeamTable& table = team_table();
  const std::lock_guard lock(table.mutex);
  table.teams.erase(comm);
  return MPI_SUCCESS;
}

// MPICH's blocking collectives never yield, which costs time slices if ranks share a core.
Status gather_over(MPI_Comm comm, core::ConstBytes mine, core::Bytes all) {
  const auto bytes = static_cast<int>(mine.size());
  MPI_Request request{};
  PLUMB_TRY(
      PLUMB_HOST(Iallgather)
          .checked(mine.data(), bytes, MPI_BYTE, all.data(), bytes, MPI_BYTE, comm, &request));
  for (core::Backoff backoff;; pause_awake(backoff)) {
    int done = 0;
    PLUMB_TRY(PLUMB_HOST(Test).checked(&request, &done, MPI_STATUS_IGNORE));
    if (done != 0) return {};
  }
}

Result<std::shared_ptr<core::Team>> wire_up(MPI_Comm comm) {
  int rank = 0;
  int size = 0;
  PLUMB_TRY(PLUMB_HOST(Comm_rank).checked(comm, &rank));
  PLUMB_TRY(PLUMB_HOST(Comm_size).checked(comm, &size));
  const auto exchange = core::exchange_over(
      rank, size,
      [comm](core::ConstBytes mine, core::Bytes all) { return gather_over(comm, mine, all); });
  return runtime().join(*exchange);
}

int world_rank() {
  int rank = 0;
  if (world_is_open()) {
    PLUMB_HOST(Comm_rank)(MPI_COMM_WORLD, &rank);
    return rank;
  }
  // In the sessions model only the launcher numbers the whole job.
  for (const char* variable : {"PMI_RANK", "PMIX_RANK"}) {
    if (const char* value = std::getenv(variable)) {  // NOLINT(concurrency-mt-unsafe)
      const std::string_view text = value;
      std::from_chars(text.data(), text.data() + text.size(), rank);
    }
  }
  return rank;
}

}  // namespace

core::Runtime& runtime() {
  RuntimeHolder& holder = runtime_holder();
  const std::lock_guard lock(holder.mutex);
  if (holder.runtime == nullptr) holder.runtime = std::make_unique<core::Runtime>(drive_host);
  if (!holder.host_is_ending) install_progress_hook(*holder.runtime);
  return *holder.runtime;
}

Result<std::shared_ptr<core::Team>> team_of(MPI_Comm comm) {
  TeamTable& table = team_table();
  {
    const std::lock_guard lock(table.mutex);
    if (const auto known = table.teams.find(comm); known != table.teams.end()) return known->second;
  }
  PLUMB_LET(team, wire_up(comm));
  PLUMB_LET(keyval, table.keyval.get(PLUMB_HOST(Comm_create_keyval), evict_team));
  PLUMB_TRY(PLUMB_HOST(Comm_set_attr).checked(comm, keyval, nullptr));
  const std::lock_guard lock(table.mutex);
  table.teams.emplace(comm, team);
  return team;
}

void detach_runtime_from_host() {
  RuntimeHolder& holder = runtime_holder();
  const std::lock_guard lock(holder.mutex);
  holder.host_is_ending = true;
  remove_progress_hook();
}

void forget_teams() {
  TeamTable& table = team_table();
  RuntimeHolder& holder = runtime_holder();
  const std::scoped_lock lock(table.mutex, holder.mutex);
  table.teams.clear();
  table.keyval.forget();
  holder.host_is_ending = false;
}

void stop_runtime() {
  forget_teams();
  RuntimeHolder& holder = runtime_holder();
  const std::lock_guard lock(holder.mutex);
  holder.runtime.reset();
}

void note_use_of_plumb() {
  static std::once_flag once;
  std::call_once(once, [] { core::report_at_exit(world_rank()); });
}

}  // namespace plumb::mpi
