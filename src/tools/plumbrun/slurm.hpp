#pragma once

#include <string_view>

#include "tools/plumbrun/hosts.hpp"

namespace plumb::run {

inline constexpr std::size_t kMaxSlurmNodes = 1'000'000;

// The hosts of an allocation, from SLURM_JOB_NODELIST ("n[01-03,7],big") and
// SLURM_TASKS_PER_NODE ("2(x4),1").
core::Result<Hosts> parse_slurm_allocation(std::string_view node_list,
                                           std::string_view tasks_per_node);

}  // namespace plumb::run
