// MPI_Comm_spawn and MPI_Comm_spawn_multiple. The launcher gives the children its own environment,
// and no info key adds to that on every host. So each starts as `env LD_PRELOAD=... command`.

#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>
#include <list>
#include <optional>
#include <string>
#include <vector>

#include "base/text.hpp"
#include "mpi/entry.hpp"
#include "mpi/errors.hpp"
#include "mpi/info.hpp"
#include "mpi/libraries.hpp"

namespace plumb::mpi {
namespace {

constexpr const char* kEnvCommand = "/usr/bin/env";

std::string_view variable_or_empty(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe)
  return value != nullptr ? value : "";
}

// Hydra puts the key `path` in front of any command, even an absolute one.
Result<MPI_Info> copy_without_path(MPI_Info info) {
  PLUMB_LET(entries, read_info(info));
  std::erase_if(entries, [](const auto& entry) { return entry.first == "path"; });
  return make_info(entries);
}

// NAME=VALUE for what makes a child load this adapter, and for plumb's settings.
std::vector<std::string> inherited_variables() {
  const std::filesystem::path own = library_at(kEnvCommand)->l_name;
  std::vector<std::string> variables;
  std::vector<std::string> preloads;
  for (const std::string_view entry : core::list_items(variable_or_empty("LD_PRELOAD"), " :")) {
    if (std::filesystem::path(entry).filename() != own.filename()) preloads.emplace_back(entry);
  }
  // LD_PRELOAD splits at spaces and has no escapes.
  if (own.native().find(' ') == std::string::npos) {
    preloads.push_back(std::filesystem::absolute(own));
  } else {
    preloads.push_back(own.filename());
    const std::string_view before = variable_or_empty("LD_LIBRARY_PATH");
    variables.push_back(fmt::format("LD_LIBRARY_PATH={}{}{}", before, before.empty() ? "" : ":",
                                    own.parent_path().native()));
  }
  variables.push_back(fmt::format("LD_PRELOAD={}", fmt::join(preloads, ":")));
  for (char** next = environ; *next != nullptr; ++next) {
    const std::string_view entry = *next;
    const bool is_setting = entry.starts_with("PLUMB_") && !entry.starts_with("PLUMB_INTERNAL_");
    if (is_setting || entry.starts_with("ASAN_OPTIONS=")) variables.emplace_back(entry);
  }
  return variables;
}

// The command as `env` must get it, from the places where launchers look. Empty if this rank
// cannot find it: the host then gets the call unchanged, and reports a missing program its own way.
std::string locate_command(const std::string& command, MPI_Info info) {
  std::filesystem::path working_folder;
  std::string search_path;
  if (const Result<core::InfoEntries> entries = read_info(info); entries.ok()) {
    for (const auto& [key, value] : *entries) {
      if (key == "wdir") working_folder = value;
      if (key == "path") search_path = value;
    }
  }
  const auto is_program = [](const std::filesystem::path& path) {
    std::error_code ignored;
    return access(path.c_str(), X_OK) == 0 && std::filesystem::is_regular_file(path, ignored);
  };
  if (command.starts_with('/')) return is_program(command) ? command : "";
  const bool is_bare = command.find('/') == std::string::npos;
  search_path = fmt::format("{}:{}:.", search_path, is_bare ? variable_or_empty("PATH") : "");
  for (const std::string_view folder : core::list_items(search_path, ":")) {
    const std::filesystem::path candidate = std::filesystem::path(folder) / command;
    if (is_program(working_folder / candidate))
      return folder == "." && !is_bare ? command : candidate.native();
  }
  return "";
}

std::vector<std::string> words_to_start(const std::string& program) {
  std::vector<std::string> words = inherited_variables();
  words.insert(words.begin(), kEnvCommand);
  // `env` would take such a path for one more variable.
  if (program.find('=') != std::string::npos) words.insert(words.end(), {"nice", "-n0"});
  words.push_back(program);
  return words;
}

// The programs of one call, in the form that the host takes.
class Children {
 public:
  Children() = default;
  Children(const Children&) = delete;
  Children& operator=(const Children&) = delete;
  ~Children() {
    for (Child& child : children_) {
      if (child.own_info) PLUMB_HOST(Info_free)(&*child.own_info);
    }
  }

  Status add(const char* command, char** arguments, MPI_Info info) {
    return guarded([&]() -> Status {
      Child& child = children_.emplace_back(Child{{command}, {}, {}});
      if (const std::string program = locate_command(command, info); !program.empty()) {
        child.words = words_to_start(program);
        PLUMB_LET(copy, copy_without_path(info));
        child.own_info = copy;
      }
      for (; arguments != nullptr && *arguments != nullptr; ++arguments)
        child.words.emplace_back(*arguments);
      for (std::string& word : child.words) child.pointers.push_back(word.data());
      child.pointers.push_back(nullptr);
      commands_.push_back(child.pointers.front());
      arguments_.push_back(&child.pointers[1]);
      infos_.push_back(child.own_info.value_or(info));
      return {};
    });
  }

  char** commands() { return commands_.data(); }
  char*** arguments() { return arguments_.data(); }
  const MPI_Info* infos() const { return infos_.data(); }

 private:
  struct Child {
    std::vector<std::string> words;
    std::vector<char*> pointers;
    std::optional<MPI_Info> own_info;
  };

  std::list<Child> children_;
  std::vector<char*> commands_;
  std::vector<char**> arguments_;
  std::vector<MPI_Info> infos_;
};

// Only the root's arguments count. Bad ones are left for the host to report.
bool passes_adapter_on(int root, MPI_Comm comm) {
  int rank = 0;
  return !is_switched_off(MPI_INFO_NULL) && comm != MPI_COMM_NULL &&
         PLUMB_HOST(Comm_rank)(comm, &rank) == MPI_SUCCESS && rank == root;
}

}  // namespace

PLUMB_ENTRY(Comm_spawn, const char* command, char** arguments, int processes, MPI_Info info,
            int root, MPI_Comm comm, MPI_Comm* children, int* codes) {
  Children programs;
  if (command != nullptr && passes_adapter_on(root, comm)) {
    const Status added = programs.add(command, arguments, info);
    if (!added.ok()) return raise_on_comm(comm, "MPI_Comm_spawn", added);
    command = *programs.commands();
    arguments = *programs.arguments();
    info = *programs.infos();
  }
  return PLUMB_HOST(Comm_spawn)(command, arguments, processes, info, root, comm, children, codes);
}

PLUMB_ENTRY(Comm_spawn_multiple, int count, char** commands, char*** arguments,
            const int* processes, const MPI_Info* infos, int root, MPI_Comm comm,
            MPI_Comm* children, int* codes) {
  Children programs;
  if (passes_adapter_on(root, comm) && count > 0 && commands != nullptr && infos != nullptr &&
      std::find(commands, commands + count, nullptr) == commands + count) {
    for (int i = 0; i < count; ++i) {
      const Status added =
          programs.add(commands[i], arguments != nullptr ? arguments[i] : nullptr, infos[i]);
      if (!added.ok()) return raise_on_comm(comm, "MPI_Comm_spawn_multiple", added);
    }
    commands = programs.commands();
    arguments = programs.arguments();
    infos = programs.infos();
  }
  return PLUMB_HOST(Comm_spawn_multiple)(count, commands, arguments, processes, infos, root, comm,
                                         children, codes);
}

}  // namespace plumb::mpi
