#include "transports/fabric/lock_limit.hpp"

#include <linux/capability.h>
#include <sys/resource.h>

#include <charconv>
#include <fstream>
#include <string>

#include "base/bytes.hpp"

namespace plumb::core::fabric {
namespace {

// 0 if it is missing.
std::uint64_t status_field(std::string_view status, std::string_view name, int base) {
  const std::size_t line = status.find(name);
  if (line == std::string_view::npos) return 0;
  const std::size_t digits = status.find_first_not_of(" \t", line + name.size());
  if (digits == std::string_view::npos) return 0;
  std::uint64_t value = 0;
  std::from_chars(&status[digits], status.data() + status.size(), value, base);
  return value;
}

std::string text_of(const char* file) {
  std::string text;
  std::ifstream stream(file);
  std::getline(stream, text, '\0');
  return text;
}

}  // namespace

LockLimit LockLimit::parse(std::string_view status, std::optional<std::uint64_t> soft_limit) {
  const bool exempt = (status_field(status, "\nCapEff:", 16) >> CAP_IPC_LOCK & 1) != 0;
  return {exempt ? std::nullopt : soft_limit, status_field(status, "\nVmPin:", 10) * kKiB};
}

LockLimit LockLimit::read() {
  rlimit limit{};
  std::optional<std::uint64_t> soft;
  if (::getrlimit(RLIMIT_MEMLOCK, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY) {
    soft = limit.rlim_cur;
  }
  LockLimit found = parse(text_of("/proc/self/status"), soft);
  // Capabilities in a container's user namespace lift no limit. Only the first one maps every id.
  if (text_of("/proc/self/uid_map").find("4294967295") == std::string::npos) found.bytes = soft;
  return found;
}

}  // namespace plumb::core::fabric
