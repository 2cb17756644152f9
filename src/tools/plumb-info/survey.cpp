#include <unistd.h>

#include <bit>

#include "base/setting_table.hpp"
#include "base/text.hpp"
#include "datatype/element.hpp"
#include "kernels/reduce.hpp"
#include "tools/plumb-info/findings.hpp"
#include "transports/transport.hpp"

namespace plumb::info {
namespace {

// Starts the transport and probes this process through it, as wire-up would probe a peer.
core::Result<core::Abilities> start_transport(core::TransportId id, core::Scope scope,
                                              const core::Settings& settings) {
  if (!settings.transports[index_of(id)]) {
    return fail(core::Code::setting, "PLUMB_TRANSPORTS leaves it out; add it there");
  }
  const auto self = static_cast<core::ProcessId>(::getpid());
  PLUMB_LET(transport, open_transport(id, {.self = self, .settings = settings}));
  PLUMB_LET(entry, transport->address(scope));
  PLUMB_TRY(transport->probe({.process = self, .same_node = true, .entry = entry}));
  return transport->abilities();
}

TransportFinding survey_transport(core::TransportId id, core::Scope scope,
                                  const core::Settings& settings) {
  const auto abilities = start_transport(id, scope, settings);
  TransportFinding finding{.name = std::string(name_of(id)),
                           .usable = abilities.ok(),
                           .abilities{},
                           .problem = std::string(abilities.status().message())};
  if (abilities.ok()) {
    if (abilities->map) finding.abilities.emplace_back("map");
    if (abilities->copy) finding.abilities.emplace_back("copy");
    if (abilities->message) finding.abilities.emplace_back("message");
  }
  return finding;
}

// Unlike a program, goes on past a bad variable, so that one run shows them all.
core::Configuration survey_settings(Findings& findings) {
  core::Configuration values = core::default_configuration();
  for (const core::Setting& setting : core::setting_table()) {
    const std::string_view text = variable_text(setting);
    const core::Status applied =
        text.empty() ? core::Status() : apply_setting(setting, setting.variable, text, values);
    if (!applied.ok()) findings.problems.emplace_back(applied.message());
    findings.settings.push_back(
        {.variable = std::string(setting.variable),
         .key = std::string(setting.key),
         .value = applied.ok() ? setting.syntax.show(values) : core::in_quotes(text),
         .source = text.empty() ? "default" : "environment",
         .meaning = std::string(setting.meaning),
         .allowed = std::string(setting.syntax.allowed)});
  }
  return values;
}

}  // namespace

Findings survey_this_process(core::Scope scope) {
  Findings findings;
  findings.version = PLUMB_VERSION_TEXT;
  const auto adapters = core::list_items(PLUMB_BUILD_ADAPTERS);
  findings.build = {.type = PLUMB_BUILD_TYPE,
                    .compiler = PLUMB_BUILD_COMPILER,
                    .sanitizers = PLUMB_BUILD_SANITIZERS,
                    .mpi_adapters{adapters.begin(), adapters.end()}};
  findings.machine = {.vector_instructions = std::string(core::instruction_set()),
                      .byte_order = std::endian::native == std::endian::big ? "big" : "little",
                      .page_size = static_cast<std::uint64_t>(::sysconf(_SC_PAGESIZE)),
                      .default_alignment = core::default_alignment().bytes(),
                      .rdma_hardware = core::has_rdma_hardware()};
  for (const core::ElementInfo& element : core::kElements) {
    findings.elements.push_back(
        {std::string(element.name), element.size, element.alignment.bytes()});
  }
  core::Configuration values = survey_settings(findings);
  values.process.transports_named = true;  // So that a fabric's software providers count.
  for (std::size_t id = 0; id < core::kTransportCount; ++id) {
    findings.transports.push_back(
        survey_transport(static_cast<core::TransportId>(id), scope, values.process));
  }
  return findings;
}

}  // namespace plumb::info
