#include <fmt/format.h>

#include <algorithm>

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

void print_as_text(const Findings& findings) {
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
  if (!findings.links.empty()) print_links(findings.links);
}

}  // namespace plumb::info
