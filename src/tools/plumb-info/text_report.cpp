#include <fmt/format.h>

#include <algorithm>
#include <cstdio>

#include "tools/plumb-info/findings.hpp"

namespace plumb::info {
namespace {

std::string listed(const std::vector<std::string>& names) {
  return names.empty() ? "none" : fmt::to_string(fmt::join(names, ", "));
}

void print_heading(const Findings& findings) {
  const BuildFinding& build = findings.build;
  const MachineFinding& machine = findings.machine;
  fmt::print("plumb {}\n", findings.version);
  fmt::print("  build                {} by {}\n", build.type, build.compiler);
  if (!build.sanitizers.empty()) fmt::print("  sanitizers           {}\n", build.sanitizers);
  fmt::print("  MPI adapters         {}\n", listed(build.mpi_adapters));
  fmt::print("  vector instructions  {}\n", machine.vector_instructions);
  fmt::print("  memory               {}-endian, pages of {} bytes, allocations aligned to {}\n",
             machine.byte_order, machine.page_size, machine.default_alignment);
  fmt::print("  RDMA hardware        {}\n", machine.rdma_hardware ? "present" : "none");
}

void print_settings(const std::vector<SettingFinding>& settings) {
  fmt::print("\nSettings\n");
  for (const SettingFinding& setting : settings) {
    const std::string name = setting.variable.empty() ? "info key " + setting.key
                             : setting.key.empty()
                                 ? setting.variable
                                 : fmt::format("{}, info key {}", setting.variable, setting.key);
    fmt::print("  {} = {} ({})\n      {}\n", name, setting.value.empty() ? "\"\"" : setting.value,
               setting.source, setting.meaning);
  }
}

// "rank 3", or "ranks 0-2,5". The numbers ascend.
std::string ranks_text(const std::vector<int>& ranks) {
  std::vector<std::string> runs;
  for (auto first = ranks.begin(); first != ranks.end();) {
    auto last =
        std::adjacent_find(first, ranks.end(), [](int one, int next) { return next != one + 1; });
    if (last == ranks.end()) --last;
    runs.push_back(first == last ? std::to_string(*first) : fmt::format("{}-{}", *first, *last));
    first = last + 1;
  }
  return fmt::format("rank{} {}", ranks.size() == 1 ? "" : "s", fmt::join(runs, ","));
}

std::string limit_text(std::int64_t bytes) {
  if (bytes == kUnlimited) return "unlimited";
  const auto size = static_cast<std::uint64_t>(bytes);
  if (size > 0 && size % core::kMiB == 0) return fmt::format("{} MiB", size / core::kMiB);
  return size % core::kKiB == 0 ? fmt::format("{} KiB", size / core::kKiB)
                                : fmt::format("{} bytes", size);
}

void print_network(const NetworkFinding& network) {
  if (!network.problem.empty()) {
    fmt::print("      {}: not usable: {}\n", network.transport, network.problem);
  } else if (network.library.empty()) {
    fmt::print("      {}: NIC {}\n", network.transport, network.nic);
  } else {
    fmt::print("      {}: {}, provider {}, NIC {}\n", network.transport, network.library,
               network.provider, network.nic);
  }
}

// Ranks that are alike share their lines.
void print_node(const NodeFinding& node) {
  fmt::print("  {}: {}RDMA hardware\n", node.host, node.rdma_hardware ? "" : "no ");
  std::vector<std::pair<const RankFinding*, std::vector<int>>> groups;
  for (const RankFinding& rank : node.ranks) {
    auto group = std::find_if(groups.begin(), groups.end(), [&](const auto& known) {
      return known.first->memory_lock_limit == rank.memory_lock_limit &&
             known.first->networks == rank.networks;
    });
    if (group == groups.end()) group = groups.insert(group, {&rank, {}});
    group->second.push_back(rank.rank);
  }
  for (const auto& [first, ranks] : groups) {
    const bool matters = node.rdma_hardware && first->memory_lock_limit != kUnlimited;
    fmt::print("    {}: memory-lock limit {}{}\n", ranks_text(ranks),
               limit_text(first->memory_lock_limit),
               matters ? "; windows count against it, so set `ulimit -l unlimited`" : "");
    for (const NetworkFinding& network : first->networks) print_network(network);
  }
}

// A line for each run of targets that one rank reaches alike.
void print_links(const std::vector<LinkFinding>& links) {
  fmt::print("\nLinks, each tried with a put, an atomic and a get\n");
  for (auto first = links.begin(); first != links.end();) {
    auto last = std::adjacent_find(first, links.end(), [](const auto& one, const auto& next) {
      return next.from != one.from || next.to != one.to + 1 || next.transports != one.transports ||
             next.used != one.used || next.works != one.works;
    });
    if (last == links.end()) --last;
    const std::string targets =
        first == last ? std::to_string(first->to) : fmt::format("{}-{}", first->to, last->to);
    fmt::print("  {} -> {}: {}; joined by {}; used {}\n", first->from, targets,
               first->works ? "ok" : "FAILED", listed(first->transports), listed(first->used));
    first = last + 1;
  }
}

}  // namespace

void print_survey(const Findings& findings) {
  print_heading(findings);
  fmt::print("\n{:<28} {:>4} {:>9}\n", "Element types", "size", "alignment");
  for (const ElementFinding& element : findings.elements) {
    fmt::print("  {:<26} {:>4} {:>9}\n", element.name, element.size, element.alignment);
  }
  print_settings(findings.settings);
  fmt::print("\nTransports\n");
  for (const TransportFinding& transport : findings.transports) {
    fmt::print("  {:<5} {}: {}\n", transport.name, transport.usable ? "usable" : "not usable",
               transport.usable ? listed(transport.abilities) : transport.problem);
  }
  if (!findings.machine.rdma_hardware) {
    fmt::print("  Without RDMA hardware, ofi and ucx serve only if PLUMB_TRANSPORTS names them.\n");
  }
  std::fflush(stdout);
}

void print_nodes(const std::vector<NodeFinding>& nodes) {
  fmt::print("\nNodes\n");
  for (const NodeFinding& node : nodes) print_node(node);
  std::fflush(stdout);
}

void print_outcome(const Findings& findings) {
  if (!findings.links.empty()) print_links(findings.links);
  if (!findings.problems.empty()) {
    fmt::print("\nProblems\n  {}\n", fmt::join(findings.problems, "\n  "));
  }
}

}  // namespace plumb::info
