#include "mpi/host_fallback.hpp"

#include <limits>

#include "base/report.hpp"
#include "diagnosis/check/job_order.hpp"
#include "mpi/adapter.hpp"
#include "mpi/entry.hpp"
#include "mpi/polling.hpp"

namespace plumb::mpi {
namespace {

using core::Serve;

// The ranks take the minimum of each field.
enum BallotField : std::uint8_t {
  kObstructedRank,
  kNoneInsists,
  kAllDecline,
  kUnexplained,
  kFields
};
using Ballot = std::array<int, kFields>;
constexpr int kNoRank = std::numeric_limits<int>::max();

// A team notices a dead peer, which the host may not.
Status count_ballots(MPI_Comm comm, core::Team* team, Ballot& ballot) {
  if (team != nullptr) {
    return team->all_reduce(ballot.data(), ballot.size(), core::Element::int32, core::Op::min);
  }
  const Ballot own = ballot;
  MPI_Request request{};
  PLUMB_TRY(PLUMB_HOST(Iallreduce)
                .checked(own.data(), ballot.data(), kFields, MPI_INT, MPI_MIN, comm, &request));
  return poll_until_complete(request, [] {});
}

// Not the program's fault, and not a shortage that the host would meet as well.
bool host_may_succeed(const Status& failure) {
  return failure.code() == Code::unreachable || failure.code() == Code::system;
}

// The checker sees no call on such a window.
Server left_to_host() {
  core::race::note_unseen_order();
  return Server::host;
}

Status insisted_on(const Status& reason) { return reason.within("plumb_serve is true"); }

}  // namespace

Stance stance_on(const core::InfoEntries& info) {
  const Serve serve = core::serve_setting(info);
  if (serve == Serve::never) {
    return {serve, fail(Code::setting, "plumb_serve is false on some ranks only")};
  }
  if (const std::string_view call = undefined_rma_call(); !call.empty()) {
    return {serve,
            fail(Code::system, "the adapter lacks this {}'s {}; build plumb against its mpi.h",
                 Abi::kTitle, call)};
  }
  return {serve, adapter.device_memory.run(info)};
}

Result<Server> HostFallback::after_failure(MPI_Comm comm, core::Team* team, Stance stance,
                                           const Status& failure) {
  if (host_may_succeed(failure)) stance.obstacle = failure;
  int rank = 0;
  PLUMB_HOST(Comm_rank)(comm, &rank);
  Ballot ballot{};
  ballot[kObstructedRank] = stance.obstacle.ok() ? kNoRank : rank;
  ballot[kNoneInsists] = stance.serve != Serve::always ? 1 : 0;
  ballot[kAllDecline] = stance.serve == Serve::never ? 1 : 0;
  ballot[kUnexplained] = explained_ ? 0 : 1;
  if (!count_ballots(comm, team, ballot).ok() || ballot[kObstructedRank] == kNoRank) return failure;
  if (ballot[kNoneInsists] == 0) return insisted_on(failure);
  if (ballot[kAllDecline] == 0) {
    explain(ballot[kUnexplained] != 0 && ballot[kObstructedRank] == rank, stance.obstacle);
  }
  return left_to_host();
}

Result<Server> HostFallback::without_rank(const Presence::Absence& absence, Serve serve) {
  const Status reason =
      fail(Code::unreachable,
           "rank {} has no adapter, or has PLUMB_SERVE=false; start every program "
           "of the job with plumb-mpi",
           absence.rank);
  if (serve == Serve::always) return insisted_on(reason);
  if (serve == Serve::automatic) explain(absence.speaks, reason);
  return left_to_host();
}

void HostFallback::explain(bool speaks, const Status& reason) {
  if (explained_.exchange(true) || !speaks || !adapter.presence.is_first_to_ask("aside")) return;
  core::report_line(fmt::format("plumb: leaving windows to the host MPI: {}", reason.message()));
}

}  // namespace plumb::mpi
