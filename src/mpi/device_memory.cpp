#include "mpi/device_memory.hpp"

#include <dlfcn.h>

#include <cstdlib>
#include <string>

#include "base/text.hpp"
#include "mpi/libraries.hpp"

namespace plumb::mpi {
namespace {

struct GpuRuntime {
  std::string_view library;
  const char* query;  // Tells whether the host takes its pointers.
};

constexpr std::array kGpuRuntimes{
    GpuRuntime{"libcuda.so", "MPIX_Query_cuda_support"},
    GpuRuntime{"libcudart", "MPIX_Query_cuda_support"},
    GpuRuntime{"libamdhip64", "MPIX_Query_hip_support"},   // MPICH
    GpuRuntime{"libamdhip64", "MPIX_Query_rocm_support"},  // Open MPI
    GpuRuntime{"libze_loader", "MPIX_Query_ze_support"},
};

bool host_takes(const GpuRuntime& runtime) {
  // Cray MPICH and Intel MPI are told so by the user.
  for (const char* variable : {"MPICH_GPU_SUPPORT_ENABLED", "I_MPI_OFFLOAD"}) {
    const char* value = std::getenv(variable);  // NOLINT(concurrency-mt-unsafe)
    if (value != nullptr && *value != '\0' && core::parse_flag(value).value_or(true)) return true;
  }
  // The program's own call would go to the first definition.
  void* query = dlsym(RTLD_DEFAULT, runtime.query);
  if (query == nullptr) query = find_host_function(runtime.query);
  return query != nullptr && std::bit_cast<int (*)()>(query)() != 0;
}

// A kind may have restrictors, as in "mpi:alloc_mem".
bool is_host_kind(std::string_view kind) {
  kind = kind.substr(0, kind.find(':'));
  return core::same_word(kind, "system") || core::same_word(kind, "mpi");
}

bool asserts_host_memory(const core::InfoEntries& info) {
  return std::any_of(info.begin(), info.end(), [](const auto& entry) {
    if (!core::same_word(entry.first, "mpi_assert_memory_alloc_kinds")) return false;
    const std::vector<std::string_view> kinds = core::list_items(entry.second);
    return !kinds.empty() && std::all_of(kinds.begin(), kinds.end(), is_host_kind);
  });
}

}  // namespace

Status DeviceMemoryCheck::run(const core::InfoEntries& info) {
  const std::uint64_t loads = libraries_ever_loaded();
  if (loads == loads_without_runtime_ || asserts_host_memory(info)) return {};
  bool has_runtime = false;
  for (const std::string& path : loaded_libraries()) {
    const std::string_view name = std::string_view(path).substr(path.rfind('/') + 1);
    for (const GpuRuntime& runtime : kGpuRuntimes) {
      if (!name.starts_with(runtime.library)) continue;
      has_runtime = true;
      if (!host_takes(runtime)) continue;
      return fail(Code::system,
                  "{} is loaded, so buffers may be in device memory; if none is, give the window "
                  "mpi_assert_memory_alloc_kinds=system,mpi",
                  name);
    }
  }
  if (!has_runtime) loads_without_runtime_ = loads;
  return {};
}

}  // namespace plumb::mpi
