#include "base/process.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>

#include "base/descriptor.hpp"

namespace plumb::core {

bool is_zombie(pid_t pid) {
  const Descriptor file(::open(fmt::format("/proc/{}/stat", pid).c_str(), O_RDONLY | O_CLOEXEC));
  std::array<char, 128> buffer{};
  if (!file || ::read(file.get(), buffer.data(), buffer.size() - 1) <= 0) return false;
  // "pid (name) state ...", where the name may hold any character.
  const std::string_view line(buffer.data());
  const std::size_t name_end = line.rfind(')');
  return name_end != std::string_view::npos && line.substr(name_end).starts_with(") Z");
}

}  // namespace plumb::core
