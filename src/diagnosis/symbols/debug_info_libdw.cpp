#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <fmt/core.h>

#include <map>
#include <mutex>
#include <optional>

#include "base/report.hpp"
#include "diagnosis/symbols/debug_info.hpp"
#include "diagnosis/symbols/find_function.hpp"

namespace plumb::core {
namespace {

#define PLUMB_LIBDW_CALLS(each)                                                                    \
  each(dwfl_begin) each(dwfl_report_elf) each(dwfl_report_end) each(dwfl_module_build_id)          \
      each(dwfl_module_addrname) each(dwfl_module_nextcu) each(dwarf_haspc) each(dwarf_getsrc_die) \
          each(dwarf_linesrc) each(dwarf_lineno) each(dwarf_child) each(dwarf_siblingof)           \
              each(dwarf_tag) each(dwarf_attr) each(dwarf_formudata) each(dwarf_getsrcfiles)       \
                  each(dwarf_filesrc)

struct Libdw {
#define PLUMB_DECLARE(name) decltype(&::name) name;  // NOLINT(bugprone-macro-parentheses)
  PLUMB_LIBDW_CALLS(PLUMB_DECLARE)
#undef PLUMB_DECLARE
};

// Null if it cannot be loaded.
const Libdw* libdw() {
  static const std::optional<Libdw> loaded = []() -> std::optional<Libdw> {
    void* library = ::dlopen("libdw.so.1", RTLD_NOW | RTLD_LOCAL);
    Libdw calls{};
    bool found = library != nullptr;
#define PLUMB_FIND(name) found = found && find_function(library, #name, calls.name);
    PLUMB_LIBDW_CALLS(PLUMB_FIND)
#undef PLUMB_FIND
    if (found) return calls;
    warn_once("libdw.so.1 cannot be loaded, so places are addresses; install elfutils for lines");
    return std::nullopt;
  }();
  return loaded ? &*loaded : nullptr;
}

// Debug information that was split off the module. libdw's own search would ask debuginfod.
int open_debug_file(Dwfl_Module* module, void** /*user*/, const char* name, Dwarf_Addr /*base*/,
                    const char* /*file*/, const char* link, GElf_Word checksum, char** /*path*/) {
  if (link != nullptr && checksum == 0) return -1;  // The file that dwz shares; libdw finds it.
  std::vector<std::string> paths;
  const unsigned char* id = nullptr;
  GElf_Addr ignored = 0;
  if (const int bytes = libdw()->dwfl_module_build_id(module, &id, &ignored); bytes > 1) {
    std::string path = fmt::format("/usr/lib/debug/.build-id/{:02x}/", id[0]);
    for (int i = 1; i < bytes; ++i) path += fmt::format("{:02x}", id[i]);
    paths.push_back(path + ".debug");
  }
  if (link != nullptr) {
    const std::string_view path = name;
    const std::string_view folder = path.substr(0, path.rfind('/') + 1);
    paths.push_back(fmt::format("{}{}", folder, link));
    paths.push_back(fmt::format("{}.debug/{}", folder, link));
  }
  for (const std::string& path : paths) {
    if (const int file = ::open(path.c_str(), O_RDONLY | O_CLOEXEC); file >= 0) return file;
  }
  return -1;
}

// The modules that have been opened, each at the addresses of its file. libdw is not thread-safe.
struct OpenModules {
  Dwfl_Module* find(const std::string& path) {
    const auto [entry, is_new] = by_path.try_emplace(path);
    if (!is_new) return entry->second.second;
    auto& [session, module] = entry->second;
    const int file = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
    session = file >= 0 ? libdw()->dwfl_begin(&callbacks) : nullptr;
    if (session != nullptr) {
      module = libdw()->dwfl_report_elf(session, path.c_str(), path.c_str(), file, 0, true);
      libdw()->dwfl_report_end(session, nullptr, nullptr);
    }
    if (module == nullptr && file >= 0) ::close(file);
    return module;
  }

  std::mutex mutex;
  Dwfl_Callbacks callbacks{nullptr, open_debug_file, nullptr, nullptr};
  std::map<std::string, std::pair<Dwfl*, Dwfl_Module*>> by_path;
};

Dwarf_Word number_in(Dwarf_Die& entry, unsigned name) {
  Dwarf_Attribute attribute{};
  Dwarf_Word number = 0;
  libdw()->dwarf_formudata(libdw()->dwarf_attr(&entry, name, &attribute), &number);
  return number;
}

// Adds the inlined calls below `parent` that hold `address`, the innermost first. It looks
// everywhere, since a function may be nested in a scope that does not hold its code.
void add_inlined_calls(Dwarf_Die& parent, Dwarf_Files* files, Dwarf_Addr address,
                       std::vector<SourceLine>& lines) {
  const Libdw& dw = *libdw();
  Dwarf_Die entry{};
  for (int end = dw.dwarf_child(&parent, &entry); end == 0;
       end = dw.dwarf_siblingof(&entry, &entry)) {
    const bool is_inlined = dw.dwarf_tag(&entry) == DW_TAG_inlined_subroutine;
    if (is_inlined && dw.dwarf_haspc(&entry, address) != 1) continue;
    add_inlined_calls(entry, files, address, lines);
    if (!is_inlined) continue;
    if (const char* file =
            dw.dwarf_filesrc(files, number_in(entry, DW_AT_call_file), nullptr, nullptr)) {
      lines.push_back({file, static_cast<int>(number_in(entry, DW_AT_call_line))});
    }
    return;
  }
}

// Asks each unit, since clang writes no index of their addresses.
std::vector<SourceLine> lines_at(Dwfl_Module* module, Dwarf_Addr address) {
  const Libdw& dw = *libdw();
  Dwarf_Addr bias = 0;
  for (Dwarf_Die* unit = nullptr; (unit = dw.dwfl_module_nextcu(module, unit, &bias)) != nullptr;) {
    if (dw.dwarf_haspc(unit, address - bias) != 1) continue;
    Dwarf_Line* row = dw.dwarf_getsrc_die(unit, address - bias);
    const char* file = row != nullptr ? dw.dwarf_linesrc(row, nullptr, nullptr) : nullptr;
    if (file == nullptr) continue;
    std::vector<SourceLine> lines{{file}};
    dw.dwarf_lineno(row, &lines.front().line);
    Dwarf_Files* files = nullptr;
    if (dw.dwarf_getsrcfiles(unit, &files, nullptr) == 0) {
      add_inlined_calls(*unit, files, address - bias, lines);
    }
    return lines;
  }
  return {};
}

}  // namespace

DebugInfo read_debug_info(const std::string& module, std::uintptr_t address) {
  if (libdw() == nullptr) return {};
  // Never destroyed: a program may call plumb from its exit handlers.
  static auto& modules = *new OpenModules;
  const std::lock_guard lock(modules.mutex);
  Dwfl_Module* opened = modules.find(module);
  if (opened == nullptr) return {};
  const char* symbol = libdw()->dwfl_module_addrname(opened, address);
  return {symbol != nullptr ? symbol : "", lines_at(opened, address)};
}

}  // namespace plumb::core
