#pragma once

#include <cstdint>
#include <optional>
#include <utility>

#include "base/alignment.hpp"
#include "base/descriptor.hpp"
#include "base/status.hpp"
#include "memory/limit.hpp"

namespace plumb::core {

Alignment page_alignment();

// Owns a range of address space. Pages come on first touch, zeroed. One of 0 bytes has an address
// too.
class Mapping {
 public:
  Mapping() = default;
  Mapping(Mapping&& other) noexcept
      : data_(std::exchange(other.data_, nullptr)), size_(std::exchange(other.size_, 0)) {}
  Mapping& operator=(Mapping other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    return *this;
  }
  ~Mapping();

  static Result<Mapping> anonymous(std::uint64_t bytes, Alignment alignment);

  std::byte* data() const { return data_; }
  std::uint64_t size() const { return size_; }

  // Gives a shared file's pages back to the system, whoever else maps them. They then read as 0.
  void punch_hole() const;

  // Puts these pages in the place of those at `address`, and leaves this empty.
  bool move_to(std::byte* address);

 private:
  friend class SharedFile;

  Mapping(void* data, std::uint64_t size) : data_(static_cast<std::byte*>(data)), size_(size) {}
  static Result<Mapping> make(int flags, int fd, std::uint64_t offset, std::uint64_t bytes,
                              Alignment alignment);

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
  SharedFile() = default;

  static Result<SharedFile> create(const char* purpose, std::uint64_t bytes);
  // Through /proc, which needs no help from the owner and admits only the same user. From the
  // owner's DescriptorServer instead, if that was added as a source.
  static Result<SharedFile> open(const FileKey& key);

  // The creator's, also in a process that opened the file.
  const FileKey& key() const { return key_; }
  // Empty if the program has closed it, as one may that closes all its files.
  std::optional<int> descriptor() const;
  // As of the last call to create, open or grow.
  std::uint64_t size() const { return size_; }

  // For the creator: makes the file `bytes` long, which is no less than size().
  Status grow(std::uint64_t bytes);

  // `offset` is a multiple of the page size. Refuses a range past the file's end.
  Result<Mapping> map(std::uint64_t offset, std::uint64_t bytes, Alignment alignment) const;

 private:
  Descriptor descriptor_;
  FileKey key_;
  std::uint64_t size_ = 0;
};

}  // namespace plumb::core
