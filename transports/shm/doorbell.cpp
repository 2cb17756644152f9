#include "transports/shm/doorbell.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <string>

#include "base/process.hpp"
#include "memory/descriptor_server.hpp"

namespace plumb::core::shm {
namespace {

std::string path_in_proc(const FileKey& key) {
  return fmt::format("/proc/{}/fd/{}", key.pid, key.fd);
}

}  // namespace

Result<Doorbell> Doorbell::create() {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) return system_failure("pipe2");
  const Descriptor read_end(ends[0]);
  const Descriptor write_end(ends[1]);
  struct stat pipe {};
  if (::fstat(read_end.get(), &pipe) != 0) return system_failure("fstat");
  PLUMB_LET(bell, open({::getpid(), read_end.get(), pipe.st_ino}));
  bell.key_.fd = bell.fd();
  return std::move(bell);
}

Result<Doorbell> Doorbell::open(const FileKey& key) {
  if (const auto source = descriptor_source_of(key.pid)) {
    PLUMB_LET(pipe, request_descriptor(*source, key));
    return Doorbell(std::move(pipe), key);
  }
  const std::string path = path_in_proc(key);
  // Looked at first, because a stale key may name a device, which opening would disturb.
  struct stat found {};
  if (::stat(path.c_str(), &found) != 0) return system_failure(path);
  if (!S_ISFIFO(found.st_mode) || found.st_ino != key.inode) {
    return fail(Code::unreachable, "{} is not the peer's doorbell", path);
  }
  PLUMB_LET(pipe, Descriptor::from(::open(path.c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC), path));
  return Doorbell(std::move(pipe), key);
}

void Doorbell::ring() const {
  // The only other failure is a full pipe, which rings already.
  const char any = 0;
  while (::write(fd(), &any, 1) < 0 && errno == EINTR) {
  }
}

void Doorbell::silence() const {
  std::array<char, 64> rings;
  while (::read(fd(), rings.data(), rings.size()) == std::ssize(rings)) {
  }
}

bool is_gone(const FileKey& key) {
  if (const auto source = descriptor_source_of(key.pid)) return has_ended(*source);
  struct stat found {};
  if (::stat(path_in_proc(key).c_str(), &found) == 0) return found.st_ino != key.inode;
  // Only root may look into a zombie, but also into a process that has made itself undumpable.
  if (errno == EACCES) return is_zombie(key.pid);
  return errno == ENOENT || errno == ESRCH;
}

}  // namespace plumb::core::shm
