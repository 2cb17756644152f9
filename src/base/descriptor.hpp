#pragma once

#include <string_view>
#include <utility>

#include "base/status.hpp"

namespace plumb::core {

// Owns a file descriptor.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int fd) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor& operator=(Descriptor other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor();

  // Takes what the system call `call` returned, or reports its errno. The descriptor is moved above
  // the standard streams: a program that closed one must not print into plumb's memory or sockets.
  static Result<Descriptor> from(int returned, std::string_view call);

  int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }

 private:
  int fd_ = -1;
};

}  // namespace plumb::core
