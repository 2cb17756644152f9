#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdio>
#include <nlohmann/json.hpp>

#include "base/report.hpp"
#include "base/settings.hpp"
#include "tools/plumb-info/job.hpp"

namespace plumb::info {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(BuildFinding, type, compiler, sanitizers, mpi_adapters)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(MachineFinding, vector_instructions, byte_order, page_size,
                                   default_alignment, rdma_hardware)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TransportFinding, name, usable, abilities, problem)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ElementFinding, name, size, alignment)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SettingFinding, variable, key, value, source, meaning, allowed)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(NetworkFinding, transport, library, provider, nic, problem)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RankFinding, rank, memory_lock_limit, networks)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(NodeFinding, host, rdma_hardware, ranks)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LinkFinding, from, to, transports, used, works)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Findings, version, build, machine, transports, elements,
                                   settings, nodes, links, problems)

namespace {

// Collects the findings. Only rank 0 surveys its process, and prints.
class Inquiry {
 public:
  explicit Inquiry(bool prints_text) : prints_text_(prints_text) {}

  void run() {
    const core::Status status = run_under_launcher();
    if (findings_.version.empty()) survey(core::Scope::node);
    // A bad setting fails the job too, and the survey has named it already.
    const bool named = !core::settings().ok() && !findings_.problems.empty();
    if (!status.ok() && !named) findings_.problems.emplace_back(status.message());
  }

  bool reports() const { return rank_ == 0; }
  Findings& findings() { return findings_; }

 private:
  core::Status run_under_launcher() {
    PLUMB_LET(exchange, core::connect_to_launcher());
    rank_ = exchange->rank();
    core::Status status = examine(*exchange);
    status.keep_first(exchange->finish());
    return status;
  }

  core::Status examine(core::Exchange& exchange) {
    PLUMB_LET(node_of_rank, number_nodes(exchange));
    const bool spans_nodes = *std::max_element(node_of_rank.begin(), node_of_rank.end()) > 0;
    const core::Scope scope = spans_nodes ? core::Scope::network : core::Scope::node;
    survey(scope);
    if (exchange.size() == 1) {
      PLUMB_TRY(list_nodes(exchange, node_of_rank, {}));
      return core::settings().status();
    }
    core::Runtime runtime;
    const auto team = runtime.join(exchange);
    const core::Status listed =
        list_nodes(exchange, node_of_rank, find_networks(team.ok() ? team->get() : nullptr, scope));
    PLUMB_TRY(team);
    PLUMB_TRY(listed);
    return try_links(runtime, *team, exchange, findings_);
  }

  void survey(core::Scope scope) {
    if (!reports()) return;
    findings_ = survey_this_process(scope);
    if (prints_text_) print_survey(findings_);
  }

  core::Status list_nodes(core::Exchange& exchange, std::span<const std::size_t> node_of_rank,
                          const std::vector<NetworkFinding>& networks) {
    PLUMB_LET(nodes, gather_nodes(exchange, node_of_rank, networks));
    findings_.nodes = std::move(nodes);
    if (reports() && prints_text_) print_nodes(findings_.nodes);
    return {};
  }

  bool prints_text_;
  int rank_ = 0;
  Findings findings_;
};

int report(bool as_json) {
  Inquiry inquiry(/*prints_text=*/!as_json);
  inquiry.run();
  // A rank that failed now would make the launcher end rank 0 before it has said why.
  if (!inquiry.reports()) return 0;

  Findings& findings = inquiry.findings();
  if (std::any_of(findings.links.begin(), findings.links.end(),
                  [](const LinkFinding& link) { return !link.works; })) {
    findings.problems.emplace_back("some links do not work");
  }

  if (as_json) {
    // A variable may hold bytes that are no UTF-8.
    fmt::print("{}\n", nlohmann::json(findings).dump(2, ' ', false,
                                                     nlohmann::json::error_handler_t::replace));
  } else {
    print_outcome(findings);
  }
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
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
      "also shows each node's provider, NIC and memory-lock limit, and tries the link between\n"
      "each pair of ranks.",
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
