#include "mpi/host_waits.hpp"

#include <algorithm>
#include <array>

#include "mpi/entry.hpp"

namespace plumb::mpi {
namespace {

// Such a tool would take this rank's call past the adapter, to the host's blocking one.
bool has_tool_on_collectives() {
  constexpr std::array kCalls{"MPI_Barrier", "MPI_Bcast", "MPI_Bcast_c", "MPI_Allreduce",
                              "MPI_Allreduce_c"};
  return std::any_of(kCalls.begin(), kCalls.end(), bypassing_wrapper);
}

}  // namespace

Status HostWaits::agree_on_collectives(MPI_Comm comm, core::Team& team) {
  if (!Abi::kMayLackHook || verdict_on(comm)) return {};
  const Status recorded = record(comm);
  std::uint64_t willing =
      recorded.ok() && runtime() != nullptr && !has_tool_on_collectives() ? 1 : 0;
  if (Status agreed = team.agree_on_least(recorded, {&willing, 1}); !agreed.ok()) {
    verdicts_.lock()->erase(comm);
    return agreed;
  }
  verdicts_.lock()->at(comm) = willing != 0;
  if (willing != 0) ever_agreed_.store(true, std::memory_order_relaxed);
  return {};
}

// Before the agreement, since it can fail.
Status HostWaits::record(MPI_Comm comm) {
  PLUMB_LET(keyval, keyval_.get(PLUMB_HOST(Comm_create_keyval), forget));
  PLUMB_TRY(PLUMB_HOST(Comm_set_attr).checked(comm, keyval, this));
  verdicts_.lock()->emplace(comm, false);
  return {};
}

std::optional<bool> HostWaits::verdict_on(MPI_Comm comm) {
  const auto verdicts = verdicts_.lock();
  const auto found = verdicts->find(comm);
  return found != verdicts->end() ? std::optional(found->second) : std::nullopt;
}

int HostWaits::forget(MPI_Comm comm, int /*keyval*/, void* waits, void* /*state*/) {
  static_cast<HostWaits*>(waits)->verdicts_.lock()->erase(comm);
  return MPI_SUCCESS;
}

void HostWaits::clear() {
  verdicts_.lock()->clear();
  keyval_.forget();
}

}  // namespace plumb::mpi
