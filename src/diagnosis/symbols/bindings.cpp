#include "diagnosis/symbols/bindings.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <string>

#include "base/text.hpp"

namespace plumb::core {
namespace {

// The lists are single strings, since a table of pointers costs every process its relocations.
bool starts_with_any(std::string_view text, std::string_view prefixes) {
  return std::ranges::any_of(list_items(prefixes),
                             [text](std::string_view prefix) { return text.starts_with(prefix); });
}

bool has_part(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

std::string_view last_in_path(std::string_view path) { return path.substr(path.rfind('/') + 1); }

}  // namespace

bool is_binding_module(std::string_view path) {
  return starts_with_any(last_in_path(path),
                         "libmpi.so libmpi_mpifh libmpi_usempi libmpi_cxx libmpi_abi libmpich "
                         "libmpifort libmpicxx libfmpich libcaf_ libplumb.so libplumb_mpi_");
}

bool is_tool_module(const char* path, const char* call) {
  if (*path == 0 || !std::string_view(call).starts_with("MPI_")) return false;
  void* library = ::dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
  if (library == nullptr) return false;
  // The search also covers the libraries that this one needs.
  Dl_info found{};
  const bool defines =
      ::dladdr(::dlsym(library, call), &found) != 0 && std::string_view(found.dli_fname) == path;
  ::dlclose(library);
  return defines;
}

bool is_python_module(std::string_view path) {
  return has_part(path, "mpi4py/MPI.") ||
         starts_with_any(last_in_path(path), "libffi.so libffi- _ctypes. _cffi_backend.");
}

bool is_binding_source(std::string_view path) {
  return has_part(path, "plumb/cxx/") || path.ends_with("plumb/plumb.h") ||
         has_part(path, "/include/c++/");
}

bool is_binding_symbol(std::string_view symbol) {
  return starts_with_any(symbol, "_ZN5plumb _ZNK5plumb") && !has_part(symbol, "5plumb4core");
}

bool is_wrapper_symbol(std::string_view symbol, std::string_view call) {
  if (symbol.starts_with("MPI_") &&
      ::dlsym(RTLD_DEFAULT, std::string("P").append(symbol).c_str()) != nullptr) {
    return true;
  }
  if (!call.starts_with("MPI_") ||
      !starts_with_any(symbol, "mpi_ pmpi_ pmpir_ ompi_ MPI_ PMPI_ MPIR_")) {
    return false;
  }
  call.remove_prefix(call.find('_'));
  symbol.remove_prefix(symbol.find('_'));
  if (!same_word(symbol.substr(0, call.size()), call)) return false;
  // A user's own function may well be called mpi_put_halo.
  const std::vector<std::string_view> suffixes = list_items("f f08 f08ts large cdesc c");
  return std::ranges::all_of(list_items(symbol.substr(call.size()), "_"), [&](auto word) {
    return std::ranges::find(suffixes, word) != suffixes.end();
  });
}

}  // namespace plumb::core
