#pragma once

#include <link.h>

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace plumb::tools {

using SymbolSet = std::set<std::string, std::less<>>;

// A program or library on disk. Loading it to ask the same would run its constructors. A part that
// is absent or damaged reads as empty.
class ElfFile {
 public:
  enum class Symbols : std::uint8_t {
    exported,
    imported,
    defined,  // Exported or not. A stripped file has none.
  };

  // Nothing for a script, or for any other file that is not machine code.
  static std::optional<ElfFile> open(const std::filesystem::path& path);

  // Whether it has the word size and byte order of this program. Otherwise it reads as empty.
  bool is_native() const;

  // The dynamic loader that starts it. Empty for a static program.
  std::string interpreter();

  // Those whose names have `part` in them.
  SymbolSet symbols(Symbols which, std::string_view part);

 private:
  ElfFile() = default;

  template <class Item>
  std::vector<Item> read(std::uint64_t offset, std::uint64_t count);

  std::ifstream stream_;
  std::uint64_t size_ = 0;
  ElfW(Ehdr) header_{};
};

}  // namespace plumb::tools
