#pragma once

#include <cstdint>

#include "base/alignment.hpp"
#include "base/descriptor.hpp"
#include "base/status.hpp"

namespace plumb::core {

Alignment page_alignment();

// Refuses a size above the machine's or the cgroup's memory, naming both figures. Cheap.
Status check_affordable(std::uint64_t bytes);

// Owns a range of address space. Pages come on first touch, zeroed.
class Mapping {
 public:
  Mapping() = default;
  Mapping(Mapping&& other) noexcept;
  Mapping& operator=(Mapping other) noexcept;
  ~Mapping();

  static Result<Mapping> anonymous(std::uint64_t bytes, Alignment alignment);

  std::byte* data() const { return data_; }
  std::uint64_t size() const { return size_; }

 private:
  std::byte* data_ = nullptr;
  std::uint64_t size_ = 0;
};

// How another process of this node finds a SharedFile, while its owner keeps it open.
struct FileKey {
  std::int32_t pid = 0;
  std::int32_t fd = -1;
  std::uint64_t inode = 0;  // Tells the file from whatever else that pid and fd may name.

  bool operator==(const FileKey&) const = default;
};

// Memory with no name in the file system (a memfd). It ends with its last descriptor or mapping.
class SharedFile {
 public:
  static Result<SharedFile> create(const char* purpose, std::uint64_t bytes);
  // Through /proc, which needs no help from the owner and admits only the same user.
  static Result<SharedFile> open(const FileKey& key);

  const FileKey& key() const;

  // `offset` is a multiple of the page size. Refuses a range past the file's end.
  Result<Mapping> map(std::uint64_t offset, std::uint64_t bytes, Alignment alignment) const;
};

}  // namespace plumb::core
