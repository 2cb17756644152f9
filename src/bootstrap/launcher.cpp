#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "base/text.hpp"
#include "bootstrap/launcher_variables.hpp"
#include "bootstrap/pmi_line.hpp"
#include "bootstrap/protocols.hpp"

// Finds out from the environment which launcher started this process, if any did.

namespace plumb::core {
namespace {

// Where launchers tell the size of a job, whether or not they offer a protocol.
constexpr std::array kJobSizeVariables{"PMI_SIZE", "OMPI_COMM_WORLD_SIZE", "MV2_COMM_WORLD_SIZE",
                                       "SLURM_STEP_NUM_TASKS"};

std::string_view launcher_variable(const char* name) {
  const char* const value = std::getenv(name);
  return value == nullptr ? "" : value;
}

bool launcher_sets(const char* name) { return !launcher_variable(name).empty(); }

Result<int> launcher_number(const char* name) {
  if (const auto number = parse_decimal(launcher_variable(name))) return *number;
  return fail(Code::setting,
              "the launcher's variable {} is {}, not a number; if no launcher started this "
              "program, unset the PMI_ variables",
              name, in_quotes(launcher_variable(name)));
}

std::unique_ptr<Exchange> job_of_one_rank() {
  return exchange_over(0, 1, [](ConstBytes mine, Bytes all) {
    std::copy(mine.begin(), mine.end(), all.begin());
    return Status();
  });
}

std::string place_in_job() {
  std::string place;
  for (const char* name : kPlaceVariables) place += fmt::format(",{}", launcher_variable(name));
  return place;
}

// Whether PMI_FD names a socket pair that this process's parent made, as a launcher does.
bool parent_made_pmi_socket() {
  const int socket = parse_decimal(launcher_variable("PMI_FD")).value_or(-1);
  ucred maker{};
  socklen_t length = sizeof maker;
  return ::getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &maker, &length) == 0 &&
         maker.pid == ::getppid();
}

// A rank's children inherit its variables, and would take its place in the job. So a rank that has
// connected leaves "PID,PLACE" for them. A launcher that it starts gives its own ranks another
// place, or at least a new socket.
bool descends_from_rank() {
  const std::string_view mark = launcher_variable(kJoinedVariable);
  const std::string_view pid = mark.substr(0, mark.find(','));
  return mark.substr(pid.size()) == place_in_job() && parse_decimal(pid) != ::getpid() &&
         !parent_made_pmi_socket();
}

// Null if there is no launcher.
Result<std::unique_ptr<Exchange>> connect_by_environment() {
  const bool offers_pmix = launcher_sets("PMIX_NAMESPACE") && launcher_sets("PMIX_RANK");
  // Either of mpirun and Hydra may run inside an srun that offers the other's protocol.
  if (offers_pmix && launcher_sets("OMPI_COMM_WORLD_SIZE")) return connect_by_pmix();
  if (launcher_sets("PMI_FD")) {
    PLUMB_LET(socket, launcher_number("PMI_FD"));
    PLUMB_LET(rank, launcher_number("PMI_RANK"));
    PLUMB_LET(size, launcher_number("PMI_SIZE"));
    return connect_by_pmi_socket(socket, rank, size);
  }
  if (launcher_sets("PMI_PORT")) {
    PLUMB_LET(id, launcher_number("PMI_ID"));
    return connect_by_pmi_port(launcher_variable("PMI_PORT"), id);
  }
  if (offers_pmix) return connect_by_pmix();
  for (const char* name : kJobSizeVariables) {
    const int size = parse_decimal(launcher_variable(name)).value_or(1);
    if (size <= 1) continue;
    return fail(Code::unreachable,
                "this process is one of {0} ({1}), but its launcher offers neither PMI-1 nor PMIx; "
                "use `srun --mpi=pmi2`, mpiexec or plumbrun, or unset {1} to run each alone",
                size, name);
  }
  return std::unique_ptr<Exchange>();
}

// A launcher gives a process one connection, which therefore outlives the exchanges that use it.
struct LauncherConnection {
  std::unique_ptr<Exchange> protocol;
  pid_t owner = ::getpid();
  Status broken;  // After a failed gather, the ranks are no longer in step.
  bool finished = false;
};

class LauncherExchange final : public Exchange {
 public:
  explicit LauncherExchange(std::shared_ptr<LauncherConnection> connection)
      : connection_(std::move(connection)) {}

  int rank() const override { return connection_->protocol->rank(); }
  int size() const override { return connection_->protocol->size(); }

  Status gather(ConstBytes mine, const Wanted& wanted, const Take& take) override {
    if (!is_open()) {
      return fail(Code::sync, "this process has left its job, or is a fork of a rank");
    }
    PLUMB_TRY(connection_->broken);
    Status too_long;
    // One byte too many is enough for its readers to see that the limit is passed.
    connection_->broken =
        connection_->protocol->gather(mine.first(std::min(mine.size(), kMaxContribution + 1)),
                                      wanted, [&](int peer, ConstBytes bytes) {
                                        too_long.keep_first(check_contribution(peer, bytes.size()));
                                        if (too_long.ok()) take(peer, bytes);
                                      });
    PLUMB_TRY(connection_->broken);
    return too_long;
  }

  Status finish() override {
    if (!is_open()) return {};
    // This is no good end, and the launcher may still be waiting in the gather.
    PLUMB_TRY(connection_->broken);
    connection_->finished = true;
    return connection_->protocol->finish();
  }

  void abort(int status) override {
    if (is_open()) connection_->protocol->abort(status);
  }

 private:
  // A fork runs its parent's exit handlers, but must not speak for it.
  bool is_open() const { return !connection_->finished && connection_->owner == ::getpid(); }

  std::shared_ptr<LauncherConnection> connection_;
};

}  // namespace

Result<std::unique_ptr<Exchange>> connect_to_launcher() {
  if (descends_from_rank()) return job_of_one_rank();
  // Never destroyed: a program may call plumb from its exit handlers.
  static auto& connection = *new std::shared_ptr<LauncherConnection>;
  if (connection == nullptr || connection->finished) {
    PLUMB_LET(protocol, connect_by_environment());
    if (protocol == nullptr) return job_of_one_rank();
    ::setenv(kJoinedVariable, fmt::format("{}{}", ::getpid(), place_in_job()).c_str(), 1);
    connection = std::make_shared<LauncherConnection>();
    connection->protocol = std::move(protocol);
  }
  return std::make_unique<LauncherExchange>(connection);
}

}  // namespace plumb::core
