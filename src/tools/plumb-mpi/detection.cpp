#include "tools/plumb-mpi/detection.hpp"

#include <string>

#include "tools/plumb-mpi/program.hpp"

namespace plumb::tools {

std::optional<std::string_view> host_among(std::span<const std::filesystem::path> libraries) {
  for (const std::filesystem::path& library : libraries) {
    // Both call their library libmpi, except where a distribution renames MPICH's. The version
    // tells the ABI.
    const std::string name = library.filename();
    if (name == "libmpi.so.40") return kOpenMpi;
    if (name == "libmpi.so.12" || name == "libmpich.so.12") return kMpich;
  }
  return std::nullopt;
}

std::optional<std::string_view> host_of_launcher() {
  const auto is_set = [](const char* name) { return !environment_variable(name).empty(); };
  if (is_set("OMPI_COMM_WORLD_SIZE")) return kOpenMpi;
  if (is_set("PMI_FD") || is_set("PMI_PORT")) return kMpich;
  if (is_set("PMIX_RANK")) return kOpenMpi;
  return std::nullopt;
}

std::optional<std::string_view> host_in_path() {
  const std::optional<std::filesystem::path> mpiexec = find_executable("mpiexec");
  if (!mpiexec) return std::nullopt;
  std::error_code ignored;
  return std::filesystem::canonical(*mpiexec, ignored).extension() == ".hydra" ? kMpich : kOpenMpi;
}

}  // namespace plumb::tools
