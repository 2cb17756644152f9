#include "tools/plumb-mpi/choice.hpp"

#include <algorithm>
#include <optional>
#include <span>
#include <vector>

#include "base/report.hpp"
#include "base/text.hpp"
#include "mpi/rma_symbols.hpp"
#include "tools/plumb-mpi/detection.hpp"
#include "tools/plumb-mpi/elf_file.hpp"
#include "tools/plumb-mpi/preload.hpp"
#include "tools/plumb-mpi/program.hpp"

namespace plumb::tools {
namespace {

namespace fs = std::filesystem;
using core::Code;
using core::fail;
using Symbols = ElfFile::Symbols;

SymbolSet mpi_symbols(const fs::path& path, Symbols which) {
  std::optional<ElfFile> file = ElfFile::open(path);
  return file ? file->symbols(which, "MPI") : SymbolSet();
}

bool is_installed(std::string_view host) { return fs::exists(adapter_path(host)); }

// A window that plumb serves has a stand-in handle, on which the host must never operate. So the
// adapter must define all of the host's standard calls, and the program must use no extension.
core::Status check_coverage(const fs::path& adapter, const SymbolSet& host,
                            std::span<const fs::path> callers) {
  const SymbolSet served = mpi_symbols(adapter, Symbols::exported);
  for (const std::string& symbol : host) {
    if (mpi::is_rma_symbol(symbol) && !served.contains(symbol)) {
      return fail(Code::argument,
                  "its MPI has {}, which {} does not define; build plumb for that MPI",
                  symbol.substr(1), adapter.filename().native());
    }
  }
  if (std::none_of(host.begin(), host.end(), mpi::is_rma_extension)) return {};
  for (const fs::path& caller : callers) {
    // The host's own bindings for other languages name every call.
    if (caller.filename().native().starts_with("libmpi")) continue;
    const SymbolSet used = mpi_symbols(caller, Symbols::imported);
    const auto extension = std::find_if(used.begin(), used.end(), mpi::is_rma_extension);
    if (extension != used.end()) {
      return fail(Code::argument, "it calls {}, an extension that plumb lacks", *extension);
    }
  }
  return {};
}

core::Result<fs::path> adapter_for_library(const fs::path& library, const SymbolSet& exports,
                                           std::span<const fs::path> callers,
                                           std::string_view named) {
  const std::optional<std::string_view> known = host_of_library(library, exports);
  if (!known && named.empty()) {
    return fail(Code::argument,
                "plumb does not know the ABI of {}; give --mpi if it is one of those in --help",
                library.native());
  }
  PLUMB_LET(adapter, installed_adapter(named.empty() ? *known : named));
  // A wrong adapter passes every call on.
  if (named.empty() || named == known.value_or(named)) {
    PLUMB_TRY(check_coverage(adapter, exports, callers));
  }
  return adapter;
}

// For a script or an interpreter. A wrong guess does no harm: that adapter passes every call on.
core::Result<fs::path> guess_adapter() {
  if (const std::optional<std::string_view> host = host_of_launcher()) {
    return installed_adapter(!is_installed(*host) && is_installed(kAbi) ? kAbi : *host);
  }
  if (std::count_if(kHosts.begin(), kHosts.end(), is_installed) == 1) {
    return adapter_path(*std::find_if(kHosts.begin(), kHosts.end(), is_installed));
  }
  if (const std::optional<std::string_view> host = host_in_path()) return installed_adapter(*host);
  return fail(Code::argument, "cannot tell which MPI it uses; give --mpi");
}

bool contains_mpi(ElfFile& program) {
  for (const Symbols which : {Symbols::exported, Symbols::defined}) {
    const SymbolSet symbols = program.symbols(which, "MPI_Init");
    for (const char* name : {"MPI_Init", "MPI_Init_thread", "PMPI_Init", "PMPI_Init_thread"}) {
      if (symbols.contains(name)) return true;
    }
  }
  return false;
}

}  // namespace

core::Result<fs::path> choose_adapter(const fs::path& program, std::string_view named) {
  if (std::optional<ElfFile> file = ElfFile::open(program)) {
    if (!file->is_native()) return fail(Code::argument, "it is built for another processor");
    const std::string loader = file->interpreter();
    std::vector<fs::path> modules;
    if (!loader.empty()) modules = libraries_of(program, loader);
    modules.push_back(program);
    for (const fs::path& library : std::span(modules).first(modules.size() - 1)) {
      const SymbolSet exports = mpi_symbols(library, Symbols::exported);
      // Profiling tools and the adapters do not define this one.
      if (exports.contains("PMPI_Initialized")) {
        return adapter_for_library(library, exports, modules, named);
      }
    }
    if (contains_mpi(*file)) {
      return fail(Code::argument, "its MPI is linked statically; link it to the shared library");
    }
    // It may be a shell, whose children can be served.
    if (loader.empty() && is_first_rank()) {
      core::warn_once(fmt::format("{} is linked statically, so plumb cannot serve its calls",
                                  core::in_quotes(program.native())));
    }
  }
  return named.empty() ? guess_adapter() : installed_adapter(named);
}

}  // namespace plumb::tools
