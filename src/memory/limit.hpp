#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/status.hpp"

namespace plumb::core {

// Refuses a size above the machine's or the cgroup's memory, naming both figures. Cheap: the limits
// are read once.
Status check_affordable(std::uint64_t bytes);

// The tightest memory limit, of version 1 or 2, on the cgroups that the file `membership` lists and
// on their ancestors, with the hierarchies mounted under `mount`.
std::optional<std::uint64_t> cgroup_memory_limit(const std::string& membership,
                                                 const std::string& mount);

}  // namespace plumb::core
