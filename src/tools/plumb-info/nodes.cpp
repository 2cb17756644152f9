#include <fmt/format.h>
#include <sys/resource.h>

#include <algorithm>
#include <limits>
#include <map>

#include "tools/plumb-info/job.hpp"
#include "transports/tcp/interfaces.hpp"
#include "wire/codec.hpp"
#include "wireup/identity.hpp"
#include "wireup/link_chooser.hpp"

namespace plumb::info {
namespace {

using core::TransportId;

core::Result<core::Device> start_device(core::Transport& transport, core::Scope scope) {
  PLUMB_TRY(transport.address(scope));
  return transport.device();
}

// A transport that failed at wire-up fails again here, and gives its reason.
core::Result<core::Device> fabric_device(const core::Team* team, TransportId id,
                                         core::Scope scope) {
  if (team == nullptr) {
    const core::ProcessId self{core::random_identifier()};
    PLUMB_LET(transport, open_transport(id, {.self = self, .settings = *core::settings()}));
    return start_device(*transport, scope);
  }
  const core::EngineLock lock = team->engine().lock();
  PLUMB_LET(transport, team->engine().open(id));
  return start_device(*transport, scope);
}

// The interfaces that it listens on. Each connection takes the first that leads to its peer.
core::Result<core::Device> tcp_device(core::Scope scope) {
  if (scope == core::Scope::node) return core::Device{.library{}, .provider{}, .nic = "lo"};
  PLUMB_LET(all, core::tcp::list_interfaces());
  PLUMB_LET(chosen, core::tcp::choose_interfaces(all, core::settings()->tcp_interfaces));
  std::vector<std::string_view> names;
  for (const core::tcp::Interface& interface : chosen) {
    if (std::count(names.begin(), names.end(), interface.name) == 0) {
      names.emplace_back(interface.name);
    }
  }
  return core::Device{.library{}, .provider{}, .nic = fmt::to_string(fmt::join(names, ","))};
}

NetworkFinding network_finding(TransportId id, const core::Result<core::Device>& started) {
  const core::Device device = started.ok() ? *started : core::Device();
  return {std::string(name_of(id)), device.library, device.provider, device.nic,
          std::string(started.status().message().substr(0, kMaxMessage))};
}

std::int64_t memory_lock_limit() {
  rlimit limit{};
  ::getrlimit(RLIMIT_MEMLOCK, &limit);
  constexpr auto kLargest = static_cast<std::uint64_t>(std::numeric_limits<std::int64_t>::max());
  return limit.rlim_cur == RLIM_INFINITY || limit.rlim_cur > kLargest
             ? kUnlimited
             : static_cast<std::int64_t>(limit.rlim_cur);
}

}  // namespace

core::Result<std::vector<std::size_t>> number_nodes(core::Exchange& exchange) {
  const std::string own = core::own_address({}).node;
  PLUMB_LET(names, exchange.all_gather(std::as_bytes(std::span(own))));
  std::map<std::string, std::size_t> numbers;
  std::vector<std::size_t> node_of_rank;
  node_of_rank.reserve(names.size());
  for (const core::ByteString& name : names) {
    const std::string node(reinterpret_cast<const char*>(name.data()), name.size());
    node_of_rank.push_back(numbers.try_emplace(node, numbers.size()).first->second);
  }
  return node_of_rank;
}

std::vector<NetworkFinding> find_networks(const core::Team* team, core::Scope scope) {
  if (!core::settings().ok()) return {};
  const core::Settings& settings = *core::settings();
  core::TransportSet in_use = team == nullptr ? settings.transports : core::TransportSet();
  for (int rank = 0; team != nullptr && rank < team->size(); ++rank) {
    in_use |= team->transports_to(rank);
  }
  const bool over_tcp = in_use[index_of(TransportId::tcp)];
  if (!over_tcp && !in_use[index_of(TransportId::ofi)] && !in_use[index_of(TransportId::ucx)]) {
    return {};
  }

  std::vector<NetworkFinding> networks;
  for (const TransportId id : {TransportId::ofi, TransportId::ucx}) {
    if (!settings.transports[index_of(id)] || !core::wants_fabric(settings, scope)) continue;
    const core::Result<core::Device> device = fabric_device(team, id, scope);
    networks.push_back(network_finding(id, device));
    if (device.ok() || device.status().code() == core::Code::no_memory) break;  // As wire-up does.
  }
  if (over_tcp) networks.push_back(network_finding(TransportId::tcp, tcp_device(scope)));
  return networks;
}

core::Result<std::vector<NodeFinding>> gather_nodes(core::Exchange& exchange,
                                                    std::span<const std::size_t> node_of_rank,
                                                    const std::vector<NetworkFinding>& networks) {
  core::WireWriter mine;
  mine.put_text(core::own_address({}).host_name).put_flag(core::has_rdma_hardware());
  mine.put(memory_lock_limit());
  for (const NetworkFinding& network : networks) {
    mine.put_text(network.transport).put_text(network.library).put_text(network.provider);
    mine.put_text(network.nic).put_text(network.problem);
  }
  PLUMB_LET(all, exchange.all_gather(mine.take()));

  std::vector<NodeFinding> nodes;
  for (int rank = 0; rank < exchange.size(); ++rank) {
    core::WireReader reader(all[rank]);
    const auto text = [&reader] { return std::string(reader.get_text()); };
    NodeFinding node{.host = text(), .rdma_hardware = reader.get_flag(), .ranks{}};
    if (node_of_rank[rank] == nodes.size()) nodes.push_back(std::move(node));
    RankFinding finding{.rank = rank, .memory_lock_limit = reader.get<std::int64_t>(), .networks{}};
    while (reader.ok() && !reader.finished()) {
      finding.networks.push_back({text(), text(), text(), text(), text()});
    }
    nodes[node_of_rank[rank]].ranks.push_back(std::move(finding));
  }
  return nodes;
}

}  // namespace plumb::info
