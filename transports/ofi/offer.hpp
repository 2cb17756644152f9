#pragma once

#include <rdma/fabric.h>

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "transports/ofi/locality.hpp"
#include "transports/tcp/interfaces.hpp"

// What plumb knows of libfabric's providers, as facts about one entry of fi_getinfo's list.

namespace plumb::core::ofi {

// Best first. libfabric's own order is not by merit: it has verbs before cxi, and psm3 before rxm.
enum class Merit : std::uint8_t {
  own_fabric,      // The provider that was written for this network.
  verbs,           // Under rxm, which leaves RMA to the card.
  other_hardware,  // psm3 on an RDMA card, and providers that plumb does not know.
  software,        // Sockets and shared memory. From here on, ucx and tcp serve better.
  last_resort,
};

enum class Listens : std::uint8_t { without_ip, on_loopback, on_network };

struct Offer {
  const fi_info* info = nullptr;
  bool suits_plumb = false;
  Merit merit = Merit::last_resort;
  Listens listens = Listens::without_ip;

  // Offers that agree in these lead into one network, so a rank may take any of them.
  std::uint64_t speed = 0;
  bool ipv6 = false;
  std::string kind;    // See kind_of().
  std::string subnet;  // Of IP and of InfiniBand, where the offer has them.

  std::string nic;
  std::optional<PciAddress> pci;
  bool chooses_nic_itself = false;
  // Its interface may answer ARP for another's address, which misleads a peer's rdma_cm.
  bool answers_for_others = false;
};

// What fi_getinfo leaves out.
struct NodeFacts {
  std::vector<tcp::Interface> interfaces;
  std::filesystem::path rdma_devices = "/sys/class/infiniband";
  std::filesystem::path ipv4_settings = "/proc/sys/net/ipv4/conf";
};

// The result points to `info`.
Offer read_offer(const fi_info& info, const NodeFacts& node);

// The provider, and what else two ranks' offers must share for them to talk.
std::string kind_of(const fi_info& offer);

std::string nic_of(const fi_info& offer);

// Changes a copy of an offer to what its provider must be opened with.
void adjust_for_opening(fi_info& offer);

}  // namespace plumb::core::ofi
