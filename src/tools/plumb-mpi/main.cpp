// plumb-mpi: runs an MPI program with plumb's adapter preloaded.

#include <unistd.h>

#include <CLI/CLI.hpp>
#include <cerrno>
#include <string>
#include <vector>

#include "base/report.hpp"
#include "base/settings.hpp"
#include "base/status.hpp"
#include "base/text.hpp"
#include "tools/plumb-mpi/choice.hpp"
#include "tools/plumb-mpi/detection.hpp"
#include "tools/plumb-mpi/preload.hpp"
#include "tools/plumb-mpi/program.hpp"

namespace plumb::tools {
namespace {

namespace fs = std::filesystem;

// As a shell and env(1) have them.
constexpr int kBadUsage = 2;
constexpr int kOwnFailure = 125;
constexpr int kCannotRun = 126;
constexpr int kNotFound = 127;

int complain(int exit_status, std::string_view message) {
  core::report_line(fmt::format("plumb-mpi: {}", message));
  return exit_status;
}

int complain_of_usage(std::string_view message) {
  return complain(kBadUsage, fmt::format("{}; see plumb-mpi --help", message));
}

class Usage final : public CLI::Formatter {
  std::string make_usage(const CLI::App* /*app*/, std::string /*name*/) const override {
    return "Usage: plumb-mpi [OPTIONS] PROGRAM [ARGUMENTS...]\n";
  }
};

// Leaves the environment as it is for a program that no adapter can serve.
core::Status adapt(const fs::path& program, std::string_view named) {
  if (!named.empty()) PLUMB_TRY(installed_adapter(named));
  const core::Result<fs::path> adapter = choose_adapter(program, named);
  if (adapter.ok()) return preload(*adapter);

  const std::string name = core::in_quotes(program.native());
  const core::Serve serve = core::serve_setting({});
  if (serve == core::Serve::always) {
    return core::fail(core::Code::setting, "PLUMB_SERVE is true, but plumb cannot serve {}: {}",
                      name, adapter.status().message());
  }
  if (serve == core::Serve::automatic && is_first_rank()) {
    core::report_line(
        fmt::format("plumb-mpi: {} runs without plumb: {}", name, adapter.status().message()));
  }
  return {};
}

int run(std::string_view host, std::vector<std::string> command) {
  const std::string name = core::in_quotes(command.front());
  const std::optional<fs::path> program = find_executable(command.front());
  if (!program) {
    const bool is_here = fs::exists(command.front());
    return complain(kNotFound,
                    fmt::format("{} is not in PATH{}", name,
                                is_here ? "; write ./ before a file of this folder" : ""));
  }
  const core::Status status = adapt(*program, host);
  if (!status.ok()) return complain(kOwnFailure, status.message());

  std::vector<char*> words;
  words.reserve(command.size() + 1);
  for (std::string& word : command) words.push_back(word.data());
  words.push_back(nullptr);
  execvp(words.front(), words.data());
  const int error = errno;
  return complain(error == ENOENT ? kNotFound : kCannotRun,
                  core::system_failure(fmt::format("cannot run {}", name), error).message());
}

int parse_and_run(int argc, char** argv) {
  CLI::App app("Runs an MPI program with its one-sided calls served by plumb.", "plumb-mpi");
  app.formatter(std::make_shared<Usage>());
  app.footer("Example:\n  mpirun -n 4 plumb-mpi ./app input.dat");
  app.set_version_flag("--version", "plumb-mpi " PLUMB_MPI_VERSION);
  std::string host;
  app.add_option("--mpi", host,
                 "The ABI of the program's MPI. Default: told from its libraries or launcher")
      ->transform(
          CLI::IsMember(std::vector<std::string>(kHosts.begin(), kHosts.end()), CLI::ignore_case));
  app.prefix_command();
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    return complain_of_usage(error.what());
  }
  std::vector<std::string> command = app.remaining();
  if (!command.empty() && command.front() == "--") {
    command.erase(command.begin());
  } else if (!command.empty() && command.front().starts_with('-')) {
    return complain_of_usage(fmt::format("{} is not an option", core::in_quotes(command.front())));
  }
  if (command.empty()) return complain_of_usage("no program is given");
  return run(host, std::move(command));
}

}  // namespace
}  // namespace plumb::tools

int main(int argc, char** argv) {
  try {
    return plumb::tools::parse_and_run(argc, argv);
  } catch (const std::exception& error) {
    return plumb::tools::complain(plumb::tools::kOwnFailure, error.what());
  }
}
