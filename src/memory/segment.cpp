#include "memory/segment.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <string>

#include "memory/descriptor_server.hpp"

namespace plumb::core {
namespace {

// Beyond any address space, and small enough that adding an alignment or an offset cannot overflow.
constexpr std::uint64_t kMostMappedBytes = std::uint64_t{1} << 62;

// How /proc names a memfd whose name starts with "plumb-".
constexpr std::string_view kSharedFileLink = "/memfd:plumb-";

std::uint64_t whole_pages(std::uint64_t bytes) {
  return page_alignment().round_up(std::max<std::uint64_t>(bytes, 1));
}

Status mapping_failure(std::uint64_t bytes) {
  const int error = errno;
  return system_failure(fmt::format("cannot map {} bytes", bytes), error);
}

Result<struct stat> stat_of(const Descriptor& descriptor) {
  struct stat facts {};
  if (::fstat(descriptor.get(), &facts) != 0) return system_failure("fstat");
  return facts;
}

bool links_to_shared_file(const std::string& link) {
  std::array<char, kSharedFileLink.size()> start{};
  return ::readlink(link.c_str(), start.data(), start.size()) == std::ssize(start) &&
         std::string_view(start.data(), start.size()) == kSharedFileLink;
}

Result<Descriptor> open_through_proc(const FileKey& key) {
  // The key may be stale or from another pid namespace, and name a device or a pipe, which opening
  // would disturb. O_PATH pins the file without opening it; only one that passes is then opened.
  const std::string theirs = fmt::format("/proc/{}/fd/{}", key.pid, key.fd);
  PLUMB_LET(pinned, Descriptor::from(::open(theirs.c_str(), O_PATH | O_CLOEXEC), theirs));
  const std::string ours = fmt::format("/proc/self/fd/{}", pinned.get());
  const auto stranger = [&] {
    return fail(Code::system,
                "{} is not the peer's shared memory: the peer has ended, or is in another pid "
                "namespace",
                theirs);
  };
  if (!links_to_shared_file(ours)) return stranger();
  PLUMB_LET(facts, stat_of(pinned));
  if (facts.st_ino != key.inode) return stranger();
  return Descriptor::from(::open(ours.c_str(), O_RDWR | O_CLOEXEC), theirs);
}

}  // namespace

Alignment page_alignment() {
  return Alignment::found_in(static_cast<std::uint64_t>(::getpagesize()));
}

Mapping::~Mapping() {
  if (data_ != nullptr) ::munmap(data_, whole_pages(size_));
}

void Mapping::punch_hole() const {
  // Not fallocate: the program may have closed our descriptor and reused its number. A failure only
  // keeps the pages until the file ends.
  ::madvise(data_, whole_pages(size_), MADV_REMOVE);
}

bool Mapping::move_to(std::byte* address) {
  const std::uint64_t length = whole_pages(size_);
  if (::mremap(data_, length, length, MREMAP_MAYMOVE | MREMAP_FIXED, address) == MAP_FAILED) {
    return false;
  }
  data_ = nullptr;
  size_ = 0;
  return true;
}

Result<Mapping> Mapping::make(int flags, int fd, std::uint64_t offset, std::uint64_t bytes,
                              Alignment alignment) {
  if (bytes > kMostMappedBytes || alignment > kMaxAlignment) {
    return fail(Code::no_memory, "cannot map {} bytes at an alignment of {}", bytes,
                alignment.bytes());
  }
  const std::uint64_t length = whole_pages(bytes);
  const auto map_at = [&](void* address, int fixed) {
    return ::mmap(address, length, PROT_READ | PROT_WRITE, flags | fixed, fd,
                  static_cast<off_t>(offset));
  };
  if (alignment <= page_alignment()) {
    void* data = map_at(nullptr, 0);
    if (data == MAP_FAILED) return mapping_failure(bytes);
    return Mapping(data, bytes);
  }

  // mmap aligns only to a page: reserve enough to hold an aligned range, and let go of both ends.
  const std::uint64_t slack = alignment.bytes() - page_alignment().bytes();
  void* reserved = ::mmap(nullptr, length + slack, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (reserved == MAP_FAILED) return mapping_failure(length + slack);
  const std::uint64_t head = alignment.padding(address_of(reserved));
  std::byte* data = static_cast<std::byte*>(reserved) + head;
  if (head != 0) ::munmap(reserved, head);
  if (head != slack) ::munmap(data + length, slack - head);
  Mapping mapping(data, bytes);
  if (map_at(data, MAP_FIXED) == MAP_FAILED) return mapping_failure(bytes);
  return mapping;
}

Result<Mapping> Mapping::anonymous(std::uint64_t bytes, Alignment alignment) {
  return make(MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0, bytes, alignment);
}

Result<SharedFile> SharedFile::create(const char* purpose, std::uint64_t bytes) {
  const std::string name = std::string("plumb-") + purpose;
  PLUMB_LET(descriptor,
            Descriptor::from(::memfd_create(name.c_str(), MFD_CLOEXEC), "memfd_create"));
  if (::fchmod(descriptor.get(), S_IRUSR | S_IWUSR) != 0) return system_failure("fchmod");
  PLUMB_LET(facts, stat_of(descriptor));
  SharedFile file;
  file.key_ = {.pid = ::getpid(), .fd = descriptor.get(), .inode = facts.st_ino};
  file.descriptor_ = std::move(descriptor);
  PLUMB_TRY(file.grow(bytes));
  return file;
}

Status SharedFile::grow(std::uint64_t bytes) {
  if (bytes <= size_) return {};
  if (bytes > kMostMappedBytes) {
    return fail(Code::no_memory, "cannot make {} bytes of shared memory", bytes);
  }
  // Asked beforehand, because the kernel answers a file past this limit with SIGXFSZ.
  rlimit limit{};
  if (::getrlimit(RLIMIT_FSIZE, &limit) == 0 && bytes > limit.rlim_cur) {
    return fail(Code::no_memory,
                "cannot make {} bytes of shared memory: files are limited to {} bytes; raise "
                "`ulimit -f`",
                bytes, limit.rlim_cur);
  }
  while (::ftruncate(descriptor_.get(), static_cast<off_t>(bytes)) != 0) {
    if (errno != EINTR) return system_failure("ftruncate of shared memory");
  }
  size_ = bytes;
  return {};
}

Result<SharedFile> SharedFile::open(const FileKey& key) {
  const std::optional<DescriptorSource> source = descriptor_source_of(key.pid);
  PLUMB_LET(descriptor, source ? request_descriptor(*source, key) : open_through_proc(key));
  PLUMB_LET(facts, stat_of(descriptor));
  SharedFile file;
  file.descriptor_ = std::move(descriptor);
  file.key_ = key;
  file.size_ = static_cast<std::uint64_t>(facts.st_size);
  return file;
}

std::optional<int> SharedFile::descriptor() const {
  struct stat facts {};
  const bool intact = ::fstat(descriptor_.get(), &facts) == 0 && facts.st_ino == key_.inode;
  return intact ? std::optional(descriptor_.get()) : std::nullopt;
}

Result<Mapping> SharedFile::map(std::uint64_t offset, std::uint64_t bytes,
                                Alignment alignment) const {
  const auto within = [&](std::uint64_t size) { return offset <= size && bytes <= size - offset; };
  if (!within(size_)) {  // Its creator may have grown it since.
    PLUMB_LET(facts, stat_of(descriptor_));
    if (!within(static_cast<std::uint64_t>(facts.st_size))) {
      return fail(Code::range, "cannot map {} bytes at offset {} of {} bytes of shared memory",
                  bytes, offset, facts.st_size);
    }
  }
  return Mapping::make(MAP_SHARED, descriptor_.get(), offset, bytes, alignment);
}

}  // namespace plumb::core
