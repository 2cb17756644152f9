#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdio>
#include <nlohmann/json.hpp>

#include "base/report.hpp"
#include "base/settings.hpp"
#include "tools/plumb-info/findings.hpp"

namespace plumb::info {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(BuildFinding, type, compiler, sanitizers, mpi_adapters)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(MachineFinding, vector_instructions, byte_order, page_size,
                                   default_alignment, rdma_hardware)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TransportFinding, name, usable, abilities, problem)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ElementFinding, name, size, alignment)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SettingFinding, variable, key, value, source, meaning, allowed)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LinkFinding, from, to, transports, used, works)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Findings, version, build, machine, transports, elements,
                                   settings, links, problems)

namespace {

struct JobTrial {
  int rank = 0;
  std::vector<LinkFinding> links;
};

core::Status try_job(JobTrial& trial) {
  PLUMB_LET(exchange, core::connect_to_launcher());
  trial.rank = exchange->rank();
  core::Status status = core::settings().status();
  if (exchange->size() > 1) {
    auto links = try_links(*exchange);
    status = links.status();
    if (links.ok()) trial.links = std::move(*links);
  }
  PLUMB_TRY(exchange->finish());
  return status;
}

int report(bool as_json) {
  JobTrial trial;
  const core::Status job = try_job(trial);
  // A rank that failed now would make the launcher end rank 0 before it has said why.
  if (trial.rank != 0) return 0;

  Findings findings = survey_this_process();
  findings.links = std::move(trial.links);
  if (!job.ok() && findings.problems.empty()) findings.problems.emplace_back(job.message());
  if (std::any_of(findings.links.begin(), findings.links.end(),
                  [](const LinkFinding& link) { return !link.works; })) {
    findings.problems.emplace_back("some links do not work");
  }

  if (as_json) {
    // A variable may hold bytes that are no UTF-8.
    fmt::print("{}\n", nlohmann::json(findings).dump(2, ' ', false,
                                                     nlohmann::json::error_handler_t::replace));
  } else {
    print_as_text(findings);
  }
  if (std::fflush(stdout) != 0) {
    findings.problems.emplace_back(core::system_failure("writing the report").message());
  }
  for (const std::string& problem : findings.problems) core::report_line("plumb-info: " + problem);
  return findings.problems.empty() ? 0 : 1;
}

}  // namespace
}  // namespace plumb::info

int main(int argc, char** argv) try {
  CLI::App command(
      "Shows how plumb was built, what it can use here and its settings. Under a launcher it\n"
      "also shows which transports join each pair of ranks, and tries them.",
      "plumb-info");
  bool as_json = false;
  command.add_flag("--json", as_json, "Print one JSON object");
  command.set_version_flag("--version", "plumb-info " PLUMB_VERSION_TEXT);
  command.footer("Example:\n  PLUMB_TRANSPORTS=tcp plumbrun -n 4 plumb-info");
  try {
    command.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return command.exit(error) == 0 ? 0 : 2;
  }
  return plumb::info::report(as_json);
} catch (const std::exception& error) {
  std::fprintf(stderr, "plumb-info: %s\n", error.what());
  return 1;
}
