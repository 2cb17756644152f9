#include "memory/limit.hpp"

#include <unistd.h>

#include <fstream>

#include "memory/segment.hpp"

namespace plumb::core {
namespace {

// In a container the listed path may not exist, and the mount itself is the process's cgroup: the
// walk ends there.
void tighten(std::optional<std::uint64_t>& limit, const std::string& hierarchy, std::string path,
             const char* file) {
  for (;;) {
    std::ifstream text(fmt::format("{}{}/{}", hierarchy, path, file));
    std::uint64_t bytes = 0;
    if (text >> bytes && (!limit || bytes < *limit)) limit = bytes;  // "max" is no number.
    const std::size_t slash = path.rfind('/');
    if (slash == std::string::npos) return;
    path.resize(slash);
  }
}

struct MemoryLimit {
  std::uint64_t bytes;
  const char* whose;
};

MemoryLimit read_memory_limit() {
  const auto machine =
      static_cast<std::uint64_t>(::sysconf(_SC_PHYS_PAGES)) * page_alignment().bytes();
  const auto cgroup = cgroup_memory_limit("/proc/self/cgroup", "/sys/fs/cgroup");
  if (cgroup && *cgroup < machine) return {*cgroup, "this job's cgroup allows"};
  return {machine, "this machine has"};
}

}  // namespace

std::optional<std::uint64_t> cgroup_memory_limit(const std::string& membership,
                                                 const std::string& mount) {
  std::optional<std::uint64_t> limit;
  std::ifstream lines(membership);
  std::string id;
  std::string controllers;
  std::string path;
  while (std::getline(lines, id, ':') && std::getline(lines, controllers, ':') &&
         std::getline(lines, path)) {
    if (controllers.empty()) {
      tighten(limit, mount, path, "memory.max");
    } else if (fmt::format(",{},", controllers).find(",memory,") != std::string::npos) {
      tighten(limit, mount + "/memory", path, "memory.limit_in_bytes");
    }
  }
  return limit;
}

Status check_affordable(std::uint64_t bytes) {
  static const MemoryLimit limit = read_memory_limit();
  if (bytes <= limit.bytes) return {};
  const auto gibibytes = [](std::uint64_t size) { return static_cast<double>(size) / kGiB; };
  return fail(Code::no_memory,
              "cannot allocate {} bytes ({:.1f} GiB): {} {} bytes ({:.1f} GiB) of memory; ask for "
              "less, or use more nodes",
              bytes, gibibytes(bytes), limit.whose, limit.bytes, gibibytes(limit.bytes));
}

}  // namespace plumb::core
