#include "tools/plumbrun/plan.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>

#include "base/text.hpp"
#include "bootstrap/launcher_variables.hpp"
#include "bootstrap/pmi_line.hpp"
#include "tools/plumbrun/processes.hpp"
#include "tools/plumbrun/slurm.hpp"

namespace plumb::run {
namespace {

namespace fs = std::filesystem;

std::string_view variable(const char* name) {
  const char* const value = std::getenv(name);
  return value == nullptr ? "" : value;
}

// Sets those of -x. Returns the names of all that must reach the ranks.
core::Result<Words> export_variables(const Words& exports) {
  Words names;
  for (const std::string& entry : exports) {
    const std::string name = entry.substr(0, entry.find('='));
    if (name.empty() || name.starts_with('-') || name.find_first_of(" \t*") != std::string::npos) {
      return core::fail(core::Code::argument, "-x: {} is not NAME or NAME=VALUE",
                        core::in_quotes(entry));
    }
    if (name != entry && ::setenv(name.c_str(), &entry[name.size() + 1], 1) != 0) {
      return core::system_failure("setenv");
    }
    // As a shell's `export`, naming a variable that is not set does nothing.
    if (std::getenv(name.c_str()) != nullptr) names.push_back(name);
  }
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const std::string_view name = text.substr(0, text.find('='));
    if (name.starts_with("PLUMB_") && name != core::kJoinedVariable) names.emplace_back(name);
  }
  std::sort(names.begin(), names.end());
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return names;
}

core::Result<Hosts> read_host_file(const std::string& path) {
  PLUMB_LET(file, core::Descriptor::from(::open(path.c_str(), O_RDONLY | O_CLOEXEC), "open"));
  std::string text;
  std::array<char, 64 * core::kKiB> chunk;
  while (text.size() <= kMaxHostFile) {
    const ssize_t got = ::read(file.get(), chunk.data(), chunk.size());
    if (got < 0) return core::system_failure("read");
    if (got == 0) break;
    text.append(chunk.data(), static_cast<std::size_t>(got));
  }
  return parse_host_file(text);
}

// Empty if the options name none.
core::Result<Hosts> named_hosts(const Options& options) {
  if (!options.host_file && options.hosts.empty()) return Hosts();
  auto hosts = options.host_file ? read_host_file(*options.host_file)
                                 : parse_host_list(fmt::to_string(fmt::join(options.hosts, ",")));
  if (hosts.ok()) return hosts;
  return hosts.status().within(
      options.host_file ? fmt::format("host file {}", core::in_quotes(*options.host_file))
                        : "--host");
}

// A task of srun has its share of the allocation already. The shell of salloc is a step too, but
// one whose id is past the range of int.
bool in_slurm_allocation() {
  return !variable("SLURM_JOB_ID").empty() && !core::parse_decimal(variable("SLURM_STEP_ID"));
}

std::string this_host_name() {
  std::array<char, kMaxHostName + 1> name{};
  return ::gethostname(name.data(), kMaxHostName) == 0 ? name.data() : "localhost";
}

bool is_this_host(const Host& host) {
  const std::string full = this_host_name();
  return core::same_word(host.name, "localhost") || host.name == "127.0.0.1" ||
         core::same_word(host.name, full) ||
         core::same_word(host.name, std::string_view(full).substr(0, full.find('.')));
}

// Where the shell would find `program`, behind any links. Empty if nowhere.
fs::path locate(const std::string& program) {
  std::error_code missing;
  if (program.find('/') != std::string::npos) return fs::canonical(program, missing);
  for (std::string_view rest = variable("PATH"); !rest.empty();) {
    const std::string_view folder = rest.substr(0, rest.find(':'));
    rest.remove_prefix(std::min(folder.size() + 1, rest.size()));
    const fs::path candidate = fs::path(folder) / program;
    if (::access(candidate.c_str(), X_OK) == 0) return fs::canonical(candidate, missing);
  }
  return {};
}

// Every MPI calls its launcher mpiexec, so the file behind the name has to tell.
Dialect dialect_of(const std::string& launcher) {
  const fs::path file = locate(launcher);
  const std::string name = (file.empty() ? fs::path(launcher) : file).filename();
  if (name.starts_with("srun")) return Dialect::srun;
  if (name.find("hydra") != std::string::npos || file.empty()) return Dialect::hydra;
  std::error_code ignored;
  const bool open_mpi =
      name == "orterun" || name == "prte" || fs::exists(file.parent_path() / "ompi_info", ignored);
  return open_mpi ? Dialect::open_mpi : Dialect::hydra;
}

core::Result<std::string> choose_launcher(const Options& options) {
  if (options.launcher) return *options.launcher;
  if (in_slurm_allocation()) return std::string("srun");
  // Hydra comes first because every build of plumb speaks its protocol.
  for (const char* name : {"mpiexec.hydra", "mpiexec"}) {
    if (!locate(name).empty()) return std::string(name);
  }
  if (options.dry_run) return std::string("mpiexec");
  return core::fail(core::Code::argument,
                    "ranks on other hosts are started by mpiexec, which is not in PATH; install "
                    "MPICH or Open MPI, use a Slurm allocation, or give --launcher");
}

}  // namespace

core::Result<Plan> make_plan(const Options& options) {
  PLUMB_LET(variables, export_variables(options.exports));
  PLUMB_LET(hosts, named_hosts(options));
  const bool from_slurm = hosts.empty() && in_slurm_allocation();
  if (from_slurm) {
    PLUMB_LET(allocation, parse_slurm_allocation(variable("SLURM_JOB_NODELIST"),
                                                 variable("SLURM_TASKS_PER_NODE")));
    hosts = std::move(allocation);
  }
  if (hosts.empty()) hosts = {{this_host_name(), usable_processors()}};

  const int slots = total_slots(hosts);
  const int ranks = options.ranks.value_or(slots);
  Plan plan{place_ranks(hosts, ranks), std::nullopt};
  if (!from_slurm && !options.launcher &&
      std::all_of(plan.placement.begin(), plan.placement.end(), is_this_host)) {
    return plan;
  }
  PLUMB_LET(launcher, choose_launcher(options));
  const Dialect dialect = dialect_of(launcher);
  if (dialect == Dialect::open_mpi) {
    // mpirun numbers the ranks of its own host first, wherever that host is listed.
    std::stable_partition(plan.placement.begin(), plan.placement.end(), is_this_host);
  }
  plan.handover = launcher_command({.launcher = launcher,
                                    .dialect = dialect,
                                    .placement = plan.placement,
                                    .fills_allocation = from_slurm && ranks == slots,
                                    .oversubscribed = ranks > slots,
                                    .variables = variables},
                                   options);
  return plan;
}

}  // namespace plumb::run
