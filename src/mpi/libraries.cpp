#include "mpi/libraries.hpp"

#include <dlfcn.h>

#include <bit>
#include <span>
#include <string>

#include "base/bytes.hpp"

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

}  // namespace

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
  const auto* symbols = dynamic_table<ElfW(Sym)>(library, DT_SYMTAB);
  const auto* names = dynamic_table<char>(library, DT_STRTAB);
  // The second word of GNU's hash table counts the symbols that it leaves out, which come first
  // and include a library's imports. That of the older table counts all symbols.
  const auto* hashes = dynamic_table<ElfW(Word)>(library, DT_GNU_HASH);
  if (hashes == nullptr) hashes = dynamic_table<ElfW(Word)>(library, DT_HASH);
  std::vector<std::string_view> imports;
  if (symbols == nullptr || names == nullptr || hashes == nullptr) return imports;
  for (const ElfW(Sym) & symbol : std::span(symbols, hashes[1])) {
    if (symbol.st_shndx == SHN_UNDEF) imports.emplace_back(&names[symbol.st_name]);
  }
  return imports;
}

}  // namespace plumb::mpi
