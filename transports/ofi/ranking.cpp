#include "transports/ofi/ranking.hpp"

#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <map>
#include <tuple>

namespace plumb::core::ofi {
namespace {

constexpr std::size_t kMaxClaims = 8192;

bool is_hardware(const Offer& offer) { return offer.merit < Merit::software; }

bool share_a_network(const Offer& one, const Offer& other) {
  return one.info->addr_format == other.info->addr_format &&
         std::tie(one.merit, one.speed, one.kind, one.subnet) ==
             std::tie(other.merit, other.speed, other.kind, other.subnet);
}

bool is_better_network(const Offer& one, const Offer& other) {
  if (one.merit != other.merit) return one.merit < other.merit;
  // Only verbs spans several networks. Elsewhere libfabric's order has the provider's reasons.
  if (one.merit != Merit::verbs) return false;
  // The subnet settles a tie, since nodes need not list their devices in the same order.
  const auto key = [](const Offer& offer) {
    return std::tuple(~offer.speed, offer.ipv6, !offer.kind.ends_with("InfiniBand"),
                      std::string_view(offer.kind), std::string_view(offer.subnet));
  };
  return key(one) < key(other);
}

struct Claim {
  std::size_t nic = 0;
  Descriptor socket;
};

// A claim is the name of an abstract socket that never listens, so the kernel grants it to one
// process and frees it at that one's end. A rank's number would not do: the ranks that are near
// two NICs may all be even, and a team may hold only some of the node's.
Claim claim_least_used(const std::vector<std::string>& nics, std::string_view claims) {
  auto socket = Descriptor::from(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), "socket");
  for (std::size_t turn = 0; socket.ok() && turn < kMaxClaims; ++turn) {
    const std::size_t nic = turn % nics.size();
    const std::string name = fmt::format("{}/{}/{}", claims, turn / nics.size(), nics[nic]);
    union {
      sockaddr_un local;
      sockaddr any;
    } address{};
    address.local.sun_family = AF_UNIX;
    const std::size_t length =
        name.copy(&address.local.sun_path[1], sizeof address.local.sun_path - 1);
    const auto size = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + length);
    if (::bind(socket->get(), &address.any, size) == 0) return {nic, std::move(*socket)};
    if (errno != EADDRINUSE) break;
  }
  return {static_cast<std::size_t>(::getpid()) % nics.size(), {}};
}

}  // namespace

std::vector<Offer> rank_networks(std::vector<Offer> offers, Scope scope, bool hardware_only) {
  const Listens unfit = scope == Scope::node ? Listens::on_network : Listens::on_loopback;
  std::erase_if(offers, [&](const Offer& offer) {
    return !offer.suits_plumb || offer.listens == unfit || (hardware_only && !is_hardware(offer));
  });
  std::stable_sort(offers.begin(), offers.end(), is_better_network);
  if (!offers.empty()) {
    std::stable_partition(
        offers.begin(), offers.end(),
        [best = offers.front()](const Offer& offer) { return share_a_network(offer, best); });
  }
  return offers;
}

Descriptor rank_nics(std::span<Offer> ranked, std::span<const unsigned> processors,
                     std::string_view claims) {
  if (ranked.empty() || !is_hardware(ranked.front()) || ranked.front().chooses_nic_itself)
    return {};
  const auto others = std::find_if(ranked.begin(), ranked.end(), [&](const Offer& offer) {
    return !share_a_network(offer, ranked.front());
  });
  const std::span<Offer> network(ranked.begin(), others);
  std::map<std::string, std::optional<PciAddress>> nics;
  for (const Offer& offer : network) {
    if (offer.answers_for_others) return {};  // The node is not set up for several NICs.
    nics.emplace(offer.nic, offer.pci);
  }
  if (nics.size() < 2) return {};

  const Nearness nearness = nearness_of_devices(processors);
  const auto nearness_of = [&nearness](const std::optional<PciAddress>& pci) {
    const auto found = pci ? nearness.find(*pci) : nearness.end();
    return found == nearness.end() ? 0 : found->second;
  };
  std::stable_sort(network.begin(), network.end(), [&](const Offer& one, const Offer& other) {
    return nearness_of(one.pci) > nearness_of(other.pci);
  });
  std::vector<std::string> nearest;
  for (const auto& [nic, pci] : nics) {
    if (nearness_of(pci) == nearness_of(network.front().pci)) nearest.push_back(nic);
  }
  Claim claim = claim_least_used(nearest, claims);
  std::stable_partition(network.begin(), network.end(),
                        [&](const Offer& offer) { return offer.nic == nearest[claim.nic]; });
  return std::move(claim.socket);
}

}  // namespace plumb::core::ofi
