#pragma once

#include <span>

#include "tools/plumb-info/findings.hpp"
#include "window/runtime.hpp"

// What the ranks of a job find out together. Every function that takes the launcher's exchange is
// collective.

namespace plumb::info {

// The most of one message that a rank sends to the others.
inline constexpr std::size_t kMaxMessage = 2 * core::kKiB;

// For each rank, the number of its node. Nodes are numbered in the order of their first ranks.
core::Result<std::vector<std::size_t>> number_nodes(core::Exchange& exchange);

// The networks that wire-up started on this rank, or failed to. `team` is null if it failed.
std::vector<NetworkFinding> find_networks(const core::Team* team, core::Scope scope);

core::Result<std::vector<NodeFinding>> gather_nodes(core::Exchange& exchange,
                                                    std::span<const std::size_t> node_of_rank,
                                                    const std::vector<NetworkFinding>& networks);

// Moves data between every two ranks. Rank 0 adds the links and their problems to `findings`.
core::Status try_links(core::Runtime& runtime, const std::shared_ptr<core::Team>& team,
                       core::Exchange& exchange, Findings& findings);

}  // namespace plumb::info
