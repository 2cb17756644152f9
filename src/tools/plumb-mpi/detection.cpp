#include "tools/plumb-mpi/detection.hpp"

#include <fnmatch.h>

#include "tools/plumb-mpi/program.hpp"

namespace plumb::tools {
namespace {

struct KnownLibrary {
  const char* pattern;
  std::string_view host;
  std::string_view symbol;  // One that the library must export.
};

// Most MPIs call their library libmpi, so the version tells the ABI. Open MPI 1 had versions 0 and
// 12 too, but lacks the function behind MPICH's MPI_DUP_FN.
constexpr std::array kKnownLibraries{
    KnownLibrary{"libmpi_abi.so.1", kAbi, "PMPI_Abi_get_version"},
    KnownLibrary{"libmpi.so.40", kOpenMpi, "PMPI_Win_c2f"},
    KnownLibrary{"libmpi.so.12", kMpich, "MPIR_Dup_fn"},    // MPICH, Intel MPI, MVAPICH
    KnownLibrary{"libmpi.so.0", kMpich, "MPIR_Dup_fn"},     // MVAPICH 4
    KnownLibrary{"libmpich.so.12", kMpich, "MPIR_Dup_fn"},  // Debian's MPICH
    KnownLibrary{"libmpi_*.so.12", kMpich, "MPIR_Dup_fn"},  // Cray MPICH 8: _cray, _gnu_91, _nvidia
    KnownLibrary{"libmpich_*.so.3", kMpich, "MPIR_Dup_fn"},  // Cray MPICH 7
};

}  // namespace

std::optional<std::string_view> host_of_library(const std::filesystem::path& library,
                                                const SymbolSet& exports) {
  for (const auto& [pattern, host, symbol] : kKnownLibraries) {
    if (fnmatch(pattern, library.filename().c_str(), 0) == 0 && exports.contains(symbol)) {
      return host;
    }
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
  const std::filesystem::path file = std::filesystem::canonical(*mpiexec, ignored);
  const bool is_intels = std::filesystem::exists(file.parent_path() / "impi_info", ignored);
  return file.extension() == ".hydra" || is_intels ? kMpich : kOpenMpi;
}

}  // namespace plumb::tools
