#include "base/descriptor.hpp"

#include <fcntl.h>
#include <unistd.h>

namespace plumb::core {

Descriptor::~Descriptor() {
  if (fd_ >= 0) ::close(fd_);
}

Result<Descriptor> Descriptor::from(int returned, std::string_view call) {
  if (returned < 0) return system_failure(call);
  Descriptor owned(returned);
  if (returned > STDERR_FILENO) return owned;
  const int moved = ::fcntl(returned, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  if (moved < 0) return system_failure(call);
  return Descriptor(moved);
}

}  // namespace plumb::core
