#include "mpi/host.hpp"

#include <dlfcn.h>
#include <link.h>

#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#include "base/report.hpp"

namespace plumb::mpi {
namespace {

struct HostKind {
  std::string_view option;
  std::string_view title;
  const char* signature;  // A symbol that only libraries of this ABI export.
};
constexpr HostKind kOpenMpi{"openmpi", "Open MPI", "ompi_mpi_comm_world"};
constexpr HostKind kMpich{"mpich", "MPICH", "MPIR_Dup_fn"};

#ifdef OPEN_MPI
constexpr HostKind kOwnKind = kOpenMpi;
constexpr HostKind kOtherKind = kMpich;
#else
constexpr HostKind kOwnKind = kMpich;
constexpr HostKind kOtherKind = kOpenMpi;
#endif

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

void* find_host_library() {
  // The adapter defines this name on no host, and profiling tools define only MPI_ names.
  void* library = library_defining("PMPI_Initialized");
  if (library == nullptr) {
    end_process("the program called MPI, but no shared MPI library is loaded; link it to one");
  }
  if (dlsym(library, kOwnKind.signature) != nullptr) return library;
  if (dlsym(library, kOtherKind.signature) != nullptr) {
    end_process(fmt::format(
        "this is the adapter for {0}, but the program uses {1}; start it with `plumb-mpi --mpi "
        "{2}`, or link it to libplumb_mpi_{2}.so",
        kOwnKind.title, kOtherKind.title, kOtherKind.option));
  }
  end_process(fmt::format(
      "this is the adapter for {}, but the program uses another MPI; run it without plumb",
      kOwnKind.title));
}

void* host_library() {
  static void* const kLibrary = find_host_library();
  return kLibrary;
}

void* required(void* function, const char* name) {
  if (function == nullptr) {
    end_process(fmt::format("the program needs {}, which this {} lacks", name, kOwnKind.title));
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

Status host_status(std::string_view call, int code) {
  if (code == MPI_SUCCESS) return {};
  std::array<char, MPI_MAX_ERROR_STRING> reason{};
  int length = 0;
  PLUMB_HOST(Error_string)(code, reason.data(), &length);
  return fail(Code::system, "{}'s {} failed: {}", kOwnKind.title, call, reason.data());
}

}  // namespace plumb::mpi
