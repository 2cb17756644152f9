#include "tools/plumb-mpi/preload.hpp"

#include <fmt/format.h>

#include <cstdlib>
#include <string>
#include <vector>

#include "base/text.hpp"
#include "tools/plumb-mpi/program.hpp"

namespace plumb::tools {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kAdapterPrefix = "libplumb_mpi_";

bool named_like(const fs::path& library, std::string_view prefix) {
  return library.filename().native().starts_with(prefix);
}

core::Status set_variable(const char* name, const std::string& value) {
  return setenv(name, value.c_str(), 1) == 0 ? core::Status() : core::system_failure("setenv");
}

// LD_PRELOAD splits at spaces and has no escapes. LD_LIBRARY_PATH does not, so such a library goes
// by its bare name, and its folder goes last there.
core::Result<std::string> preload_entry(const fs::path& library) {
  if (library.native().find_first_of(" :") == std::string::npos) return library.native();
  const std::string folder = library.parent_path();
  if (folder.find_first_of(":;") != std::string::npos) {
    return core::fail(core::Code::argument,
                      "the loader cannot preload from {}; move it to a path without `:` or `;`",
                      folder);
  }
  const std::string_view before = environment_variable("LD_LIBRARY_PATH");
  PLUMB_TRY(set_variable("LD_LIBRARY_PATH",
                         before.empty() ? folder : fmt::format("{}:{}", before, folder)));
  return library.filename().native();
}

// The adapter tells AddressSanitizer the same, but a program's own defaults replace the adapter's.
core::Status let_asan_start() {
  constexpr std::string_view kOption = "verify_asan_link_order";
  const std::string_view before = environment_variable("ASAN_OPTIONS");
  if (before.find(kOption) != std::string_view::npos) return {};
  return set_variable("ASAN_OPTIONS",
                      fmt::format("{}=0{}{}", kOption, before.empty() ? "" : ":", before));
}

}  // namespace

fs::path adapter_path(std::string_view host) {
  const fs::path folder = fs::read_symlink("/proc/self/exe").parent_path() / PLUMB_MPI_BIN_TO_LIB;
  return (folder / fmt::format("{}{}.so", kAdapterPrefix, host)).lexically_normal();
}

core::Result<fs::path> installed_adapter(std::string_view host) {
  fs::path adapter = adapter_path(host);
  if (fs::exists(adapter)) return adapter;
  return core::fail(core::Code::system, "{} is missing; build plumb with -DPLUMB_MPICC_{}=WRAPPER",
                    adapter.native(), host);
}

core::Status preload(const fs::path& adapter) {
  std::vector<std::string> entries;
  // The user's libraries stay in front, so a profiler sees each call and passes it on to plumb. An
  // adapter from an outer plumb-mpi gives way.
  for (const std::string_view entry : core::list_items(environment_variable("LD_PRELOAD"), " :")) {
    if (!named_like(entry, kAdapterPrefix)) entries.emplace_back(entry);
  }
  PLUMB_LET(own, preload_entry(adapter));
  entries.push_back(own);
  PLUMB_TRY(let_asan_start());
  return set_variable("LD_PRELOAD", fmt::format("{}", fmt::join(entries, ":")));
}

}  // namespace plumb::tools
