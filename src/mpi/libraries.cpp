#include "mpi/libraries.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <bit>
#include <span>
#include <string>

#include "base/bytes.hpp"

namespace plumb::mpi {
namespace {

// Null if the library has no such table.
template <class Item>
const Item* dynamic_table(const link_map& library, ElfW(Sxword) tag) {
  for (const ElfW(Dyn)* entry = library.l_ld; entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag != tag) continue;
    // The loader relocates these addresses on some processors only.
    const ElfW(Addr) address = entry->d_un.d_ptr;
    const void* table =
        core::pointer_to(address < library.l_addr ? address + library.l_addr : address);
    return static_cast<const Item*>(table);
  }
  return nullptr;
}

// GNU's hash table has four words, a filter, buckets and chains. It leaves out the first symbols,
// and the chain of the highest bucket ends at the last. The older table simply counts them.
std::size_t count_symbols(const link_map& library) {
  const auto* table = dynamic_table<std::uint32_t>(library, DT_GNU_HASH);
  if (table == nullptr) {
    const auto* older = dynamic_table<Elf_Symndx>(library, DT_HASH);
    return older != nullptr ? older[1] : 0;
  }
  const std::uint32_t left_out = table[1];
  const std::span buckets(table + 4 + table[2] * (sizeof(ElfW(Addr)) / sizeof *table), table[0]);
  std::uint32_t last = buckets.empty() ? 0 : *std::max_element(buckets.begin(), buckets.end());
  if (last < left_out) return left_out;
  const std::uint32_t* chains = buckets.data() + buckets.size();
  while (chains[last - left_out] % 2 == 0) ++last;
  return std::size_t{last} + 1;
}

std::vector<std::string_view> symbols_of(const link_map& library, bool defined) {
  const auto* symbols = dynamic_table<ElfW(Sym)>(library, DT_SYMTAB);
  const auto* names = dynamic_table<char>(library, DT_STRTAB);
  std::vector<std::string_view> found;
  if (symbols == nullptr || names == nullptr) return found;
  for (const ElfW(Sym) & symbol : std::span(symbols, count_symbols(library))) {
    if ((symbol.st_shndx != SHN_UNDEF) == defined) found.emplace_back(&names[symbol.st_name]);
  }
  return found;
}

}  // namespace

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

std::uint64_t libraries_ever_loaded() {
  std::uint64_t loads = 0;
  dl_iterate_phdr(
      [](dl_phdr_info* object, std::size_t, void* found) {
        *static_cast<std::uint64_t*>(found) = object->dlpi_adds;
        return 1;
      },
      &loads);
  return loads;
}

void* library_defining(const char* symbol) {
  const link_map* own = library_at(std::bit_cast<const void*>(&library_defining));
  for (const std::string& path : loaded_libraries()) {
    void* library = dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
    if (library == nullptr) continue;
    // dlsym also searches the library's dependencies.
    const link_map* definer = library_at(dlsym(library, symbol));
    if (definer != nullptr && definer != own && path == definer->l_name) return library;
    dlclose(library);
  }
  return nullptr;
}

const link_map* library_at(const void* address) {
  Dl_info place{};
  void* library = nullptr;
  if (address == nullptr || dladdr1(address, &place, &library, RTLD_DL_LINKMAP) == 0)
    return nullptr;
  return static_cast<const link_map*>(library);
}

std::vector<std::string_view> imports_of(const link_map& library) {
  return symbols_of(library, false);
}

std::vector<std::string_view> exports_of(const link_map& library) {
  return symbols_of(library, true);
}

}  // namespace plumb::mpi
