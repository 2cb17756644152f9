#include "tools/plumb-mpi/elf_file.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

namespace plumb::tools {

template <class Item>
std::vector<Item> ElfFile::read(std::uint64_t offset, std::uint64_t count) {
  if (offset > size_ || count > (size_ - offset) / sizeof(Item)) return {};
  std::vector<Item> items(count);
  stream_.seekg(static_cast<std::streamoff>(offset));
  stream_.read(reinterpret_cast<char*>(items.data()),
               static_cast<std::streamsize>(count * sizeof(Item)));
  if (!stream_) items.clear();
  return items;
}

std::optional<ElfFile> ElfFile::open(const std::filesystem::path& path) {
  ElfFile file;
  std::error_code error;
  file.size_ = std::filesystem::file_size(path, error);  // Fails unless it is a regular file.
  if (error) return std::nullopt;
  file.stream_.open(path, std::ios::binary);
  const auto headers = file.read<ElfW(Ehdr)>(0, 1);
  if (headers.empty() || std::memcmp(headers[0].e_ident, ELFMAG, SELFMAG) != 0) return std::nullopt;
  file.header_ = headers[0];
  return file;
}

bool ElfFile::is_native() const {
  constexpr int kOrder = std::endian::native == std::endian::little ? ELFDATA2LSB : ELFDATA2MSB;
  return header_.e_ident[EI_CLASS] == ELFCLASS64 && header_.e_ident[EI_DATA] == kOrder;
}

std::string ElfFile::interpreter() {
  if (!is_native()) return {};
  for (const auto& segment : read<ElfW(Phdr)>(header_.e_phoff, header_.e_phnum)) {
    if (segment.p_type != PT_INTERP) continue;
    const auto text = read<char>(segment.p_offset, segment.p_filesz);
    return {text.begin(), std::find(text.begin(), text.end(), '\0')};
  }
  return {};
}

SymbolSet ElfFile::symbols(Symbols which, std::string_view part) {
  SymbolSet names;
  if (!is_native()) return names;
  const ElfW(Word) type = which == Symbols::defined ? SHT_SYMTAB : SHT_DYNSYM;
  const auto sections = read<ElfW(Shdr)>(header_.e_shoff, header_.e_shnum);
  for (const auto& table : sections) {
    if (table.sh_type != type || table.sh_link >= sections.size()) continue;
    auto text = read<char>(sections[table.sh_link].sh_offset, sections[table.sh_link].sh_size);
    text.push_back('\0');
    for (const auto& symbol : read<ElfW(Sym)>(table.sh_offset, table.sh_size / sizeof(ElfW(Sym)))) {
      if ((symbol.st_shndx == SHN_UNDEF) != (which == Symbols::imported)) continue;
      if (symbol.st_name >= text.size()) continue;
      const std::string_view name = &text[symbol.st_name];
      if (name.find(part) != std::string_view::npos) names.emplace(name);
    }
  }
  return names;
}

}  // namespace plumb::tools
