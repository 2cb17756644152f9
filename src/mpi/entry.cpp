#include "mpi/entry.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <string>

#include "mpi/libraries.hpp"
#include "mpi/rma_symbols.hpp"

namespace plumb::mpi {

// NOLINTBEGIN(*-avoid-c-arrays): the linker defines the bounds of the section.
[[gnu::visibility("hidden")]] extern EntryPoint entry_points_begin[] asm(
    "__start_plumb_entry_points");
[[gnu::visibility("hidden")]] extern EntryPoint entry_points_end[] asm("__stop_plumb_entry_points");
// NOLINTEND(*-avoid-c-arrays)

namespace {

bool is_profiling_name(std::string_view symbol) {
  return symbol.starts_with("PMPI_") || symbol.starts_with("pmpi");
}

// "win_get_attr" for that call's names in every language.
std::string call_behind(std::string_view symbol) {
  symbol.remove_prefix(symbol.find('_') + 1);
  while (symbol.ends_with('_')) symbol.remove_suffix(1);
  if (symbol.ends_with("_f08")) symbol.remove_suffix(4);
  std::string call(symbol);
  for (char& letter : call) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  return call;
}

// The definition of an MPI_ name that the adapter hides, unless that is the host's.
void* hidden_wrapper(const char* symbol) {
  if (is_profiling_name(symbol)) return nullptr;
  void* function = dlsym(RTLD_NEXT, symbol);
  if (function == nullptr || function == find_host_function(symbol)) return nullptr;
  const bool in_binding = library_at(function) == library_at(dlsym(RTLD_NEXT, "pmpi_initialized_"));
  return in_binding ? nullptr : function;
}

// Whether the wrapper calls the profiling name, and so the adapter. One that asks the loader for
// the next definition would hand plumb's windows to the host.
bool returns_to_adapter(const void* wrapper, std::string_view symbol) {
  const link_map* library = library_at(wrapper);
  if (library == nullptr) return false;
  const std::string call = call_behind(symbol);
  const std::vector<std::string_view> imports = imports_of(*library);
  return std::any_of(imports.begin(), imports.end(), [&](std::string_view name) {
    return is_profiling_name(name) && call_behind(name) == call;
  });
}

// All at once, so that no transfer takes a detour, which would hide its caller from the audit.
void route_entry_points() {
  for (EntryPoint* entry = entry_points_begin; entry != entry_points_end; ++entry) {
    void* wrapper = hidden_wrapper(entry->symbol);
    if (wrapper != nullptr && returns_to_adapter(wrapper, entry->symbol)) {
      entry->next.store(wrapper, std::memory_order_relaxed);
    } else {
      entry->runs_body.store(true, std::memory_order_relaxed);
    }
  }
}

// What the program would have called without the adapter.
void* next_definition(const char* symbol) {
  if (void* function = dlsym(RTLD_NEXT, symbol)) return function;
  if (void* library = library_defining(symbol)) return dlsym(library, symbol);
  end_process(
      fmt::format("the program called {}, which no library defines; link it to an MPI", symbol));
}

}  // namespace

void* EntryPoint::destination() {
  if (host_has_this_abi()) {
    route_entry_points();
  } else {
    next.store(next_definition(symbol), std::memory_order_relaxed);
  }
  return next.load(std::memory_order_relaxed);
}

void* bypassing_wrapper(const char* symbol) {
  void* wrapper = hidden_wrapper(symbol);
  return wrapper != nullptr && !returns_to_adapter(wrapper, symbol) ? wrapper : nullptr;
}

std::string_view undefined_rma_call() {
  static const std::string_view kCall = [] {
    for (const std::string_view symbol :
         exports_of(*library_at(find_host_function("PMPI_Initialized")))) {
      const auto defines = [symbol](const EntryPoint& entry) { return symbol == entry.symbol; };
      if (is_rma_symbol(symbol) && std::none_of(+entry_points_begin, +entry_points_end, defines)) {
        return symbol.substr(1);
      }
    }
    return std::string_view();
  }();
  return kCall;
}

}  // namespace plumb::mpi
