#include "mpi/host_library.hpp"

#include <dlfcn.h>
#include <link.h>

#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#include "base/report.hpp"
#include "mpi/host.hpp"

namespace plumb::mpi {
namespace {

std::vector<std::string> loaded_libraries() {
  std::vector<std::string> paths;
  dl_iterate_phdr(
      [](dl_phdr_info* object, std::size_t, void* found) {
        const std::string_view path = object->dlpi_name;
        if (!path.empty()) static_cast<std::vector<std::string>*>(found)->emplace_back(path);
        return 0;
      },
      &paths);
  return paths;
}

// The loaded library that defines `symbol`, kept open for good. RTLD_NEXT would miss one that an
// interpreter opened with RTLD_LOCAL.
void* library_defining(const char* symbol) {
  for (const std::string& path : loaded_libraries()) {
    void* library = dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
    if (library == nullptr) continue;
    // dlsym also searches the library's dependencies.
    Dl_info place{};
    if (dladdr(dlsym(library, symbol), &place) != 0 && path == place.dli_fname) return library;
    dlclose(library);
  }
  return nullptr;
}

void* loaded_mpi() {
  // The adapter defines this name on no host, and profiling tools define only MPI_ names.
  static void* const kLibrary = library_defining("PMPI_Initialized");
  return kLibrary;
}

void* find_host_library() {
  if (loaded_mpi() == nullptr) {
    end_process("the program called MPI, but no shared MPI library is loaded; link it to one");
  }
  if (!Abi::recognizes([](const char* name) { return dlsym(loaded_mpi(), name) != nullptr; })) {
    end_process(
        fmt::format("this is the adapter for {}, but the program uses another MPI", Abi::kTitle));
  }
  return loaded_mpi();
}

void* host_library() {
  static void* const kLibrary = find_host_library();
  return kLibrary;
}

void* required(void* function, const char* name) {
  if (function == nullptr) {
    end_process(fmt::format("the program needs {}, which this {} lacks", name, Abi::kTitle));
  }
  return function;
}

}  // namespace

void* find_host_function(const char* name) { return dlsym(host_library(), name); }

void* host_function(const char* name) { return required(find_host_function(name), name); }

void* host_fortran_function(const char* name) {
  host_library();
  static void* const kLibrary = library_defining("pmpi_initialized_");
  return required(kLibrary != nullptr ? dlsym(kLibrary, name) : nullptr, name);
}

void* find_host_object(const char* name) {
  void* library = host_library();
  // An executable holds its own copies of the objects that it names, and those are the live ones.
  void* global = dlsym(RTLD_DEFAULT, name);
  return global != nullptr ? global : dlsym(library, name);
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
