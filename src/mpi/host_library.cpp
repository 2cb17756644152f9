#include "mpi/host_library.hpp"

#include <dlfcn.h>

#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <string>

#include "base/report.hpp"
#include "mpi/host.hpp"
#include "mpi/libraries.hpp"

namespace plumb::mpi {
namespace {

void* loaded_mpi() {
  // The adapter defines this name on no host, and profiling tools define only MPI_ names.
  static void* const kLibrary = library_defining("PMPI_Initialized");
  return kLibrary;
}

void* required(void* function, const char* name) {
  if (function == nullptr) {
    end_process(fmt::format("the program needs {}, which this {} lacks", name, Abi::kTitle));
  }
  return function;
}

}  // namespace

bool host_has_this_abi() {
  return loaded_mpi() != nullptr &&
         Abi::recognizes([](const char* name) { return dlsym(loaded_mpi(), name) != nullptr; });
}

void* find_host_function(const char* name) { return dlsym(loaded_mpi(), name); }

void* host_function(const char* name) { return required(find_host_function(name), name); }

void* host_fortran_function(const char* name) {
  static void* const kLibrary = library_defining("pmpi_initialized_");
  return required(kLibrary != nullptr ? dlsym(kLibrary, name) : nullptr, name);
}

void* find_host_object(const char* name) {
  void* library = loaded_mpi();
  // An executable holds its own copies of the objects that it names, and those are the live ones.
  void* global = dlsym(RTLD_DEFAULT, name);
  return global != nullptr ? global : dlsym(library, name);
}

int standard_abi_version() {
  int major = -1;
  int minor = -1;
  if (void* function = find_host_function("PMPI_Abi_get_version")) {
    std::bit_cast<int (*)(int*, int*)>(function)(&major, &minor);
  }
  return major;
}

void end_process(std::string_view message) {
  core::report_line(fmt::format("plumb: {}", message));
  // Exit handlers could call MPI, and so come back here.
  static_cast<void>(std::fflush(nullptr));
  std::_Exit(EXIT_FAILURE);
}

bool world_is_open() {
  int initialized = 0;
  int finalized = 0;
  PLUMB_HOST(Initialized)(&initialized);
  PLUMB_HOST(Finalized)(&finalized);
  return initialized != 0 && finalized == 0;
}

int world_rank() {
  int rank = 0;
  if (world_is_open()) {
    PLUMB_HOST(Comm_rank)(MPI_COMM_WORLD, &rank);
    return rank;
  }
  // In the sessions model only the launcher numbers the whole job.
  for (const char* variable : {"PMI_RANK", "PMIX_RANK"}) {
    if (const char* value = std::getenv(variable)) {  // NOLINT(concurrency-mt-unsafe)
      const std::string_view text = value;
      std::from_chars(text.data(), text.data() + text.size(), rank);
    }
  }
  return rank;
}

Status host_status(std::string_view call, int code) {
  if (code == MPI_SUCCESS) return {};
  std::array<char, MPI_MAX_ERROR_STRING> reason{};
  int length = 0;
  PLUMB_HOST(Error_string)(code, reason.data(), &length);
  return fail(Code::system, "{}'s {} failed: {}", Abi::kTitle, call, reason.data());
}

}  // namespace plumb::mpi
