#include "tools/plumb-mpi/program.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>

#include "base/descriptor.hpp"
#include "base/text.hpp"

namespace plumb::tools {
namespace {

namespace fs = std::filesystem;

std::string read_to_end(const core::Descriptor& source) {
  std::string text;
  std::array<char, 4096> piece{};
  for (;;) {
    const ssize_t count = read(source.get(), piece.data(), piece.size());
    if (count > 0) {
      text.append(piece.data(), static_cast<std::size_t>(count));
    } else if (count == 0 || errno != EINTR) {
      return text;
    }
  }
}

// What ldd does, without the shell that is most of its cost.
std::string list_libraries(const fs::path& program, std::string loader) {
  // $ORIGIN is the folder of the file itself, not of a link to it.
  std::error_code unresolved;
  std::string path = fs::canonical(program, unresolved);
  std::array<int, 2> ends{};
  if (unresolved || pipe2(ends.data(), O_CLOEXEC) != 0) return {};
  const core::Descriptor reader(ends[0]);
  core::Descriptor writer(ends[1]);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, writer.get(), STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  std::string option = "--list";
  const std::array<char*, 4> words{loader.data(), option.data(), path.data(), nullptr};
  // The user's preloads are no part of the program.
  std::vector<char*> variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (!std::string_view(*entry).starts_with("LD_PRELOAD=")) variables.push_back(*entry);
  }
  variables.push_back(nullptr);
  pid_t child = 0;
  const int error =
      posix_spawn(&child, loader.c_str(), &actions, nullptr, words.data(), variables.data());
  posix_spawn_file_actions_destroy(&actions);
  writer = {};
  if (error != 0) return {};

  std::string listing = read_to_end(reader);
  waitpid(child, nullptr, 0);
  return listing;
}

}  // namespace

std::string_view environment_variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::optional<fs::path> find_executable(std::string_view name) {
  if (name.find('/') != std::string_view::npos) return name;
  std::string_view folders = environment_variable("PATH");
  if (folders.empty()) folders = "/bin:/usr/bin";
  for (;;) {
    // An empty entry is the current folder.
    const std::size_t colon = folders.find(':');
    const fs::path candidate = fs::path(folders.substr(0, colon)) / name;
    std::error_code ignored;
    if (fs::is_regular_file(candidate, ignored) && access(candidate.c_str(), X_OK) == 0) {
      return candidate;
    }
    if (colon == std::string_view::npos) return std::nullopt;
    folders.remove_prefix(colon + 1);
  }
}

bool is_first_rank() {
  // Slurm's comes last: under another launcher it numbers that launcher's daemons.
  for (const char* name :
       {"OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMI_ID", "PMIX_RANK", "PALS_RANKID", "SLURM_PROCID"}) {
    const std::string_view rank = environment_variable(name);
    if (!rank.empty()) return rank == "0";
  }
  return true;
}

std::vector<fs::path> libraries_of(const fs::path& program, const std::string& loader) {
  const std::string listing = list_libraries(program, loader);
  // Each library has a line "name => path (address)", or "path (address)" if it is linked by path.
  constexpr std::string_view kArrow = " => ";
  std::vector<fs::path> libraries;
  for (std::string_view line : core::list_items(listing, "\n")) {
    const std::size_t arrow = line.find(kArrow);
    if (arrow != std::string_view::npos) line.remove_prefix(arrow + kArrow.size());
    libraries.emplace_back(core::trimmed(line.substr(0, line.rfind(" (0x"))));
  }
  return libraries;
}

}  // namespace plumb::tools
