#include "transports/ofi/offer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <initializer_list>

#include "transports/fabric/fabric.hpp"

namespace plumb::core::ofi {
namespace {

// FI_MR_BASIC, whose name libfabric 2 warns of.
constexpr int kBasicRegions = 1;

std::string_view text_of(const char* text) { return text == nullptr ? "" : text; }

bool is_one_of(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

// "verbs" of "verbs;ofi_rxm".
std::string_view core_provider(const fi_info& info) {
  const std::string_view name = text_of(info.fabric_attr->prov_name);
  return name.substr(0, name.find(';'));
}

bool has_layer(const fi_info& info, std::string_view layer) {
  return text_of(info.fabric_attr->prov_name).find(layer) != std::string_view::npos;
}

fi_link_attr link_of(const fi_info& info) {
  return info.nic == nullptr || info.nic->link_attr == nullptr ? fi_link_attr{}
                                                               : *info.nic->link_attr;
}

bool suits_plumb(const fi_info& info) {
  // efa-direct sends one MTU at most: its max_msg_size is that of its RMA. opx ignores the hints'
  // mr_mode.
  return text_of(info.fabric_attr->name) != "efa-direct" &&
         info.ep_attr->max_msg_size >= fabric::kPacketBytes &&
         (info.domain_attr->mr_mode & kBasicRegions) == 0 &&
         (link_of(info).state != FI_LINK_DOWN ||
          is_one_of(core_provider(info), {"tcp", "net", "udp", "sockets"}));
}

std::optional<tcp::IpAddress> ip_address_of(const fi_info& info) {
  const bool is_ip = info.addr_format == FI_SOCKADDR || info.addr_format == FI_SOCKADDR_IN ||
                     info.addr_format == FI_SOCKADDR_IN6;
  if (!is_ip) return std::nullopt;
  tcp::SocketAddress socket{};
  if (info.src_addr != nullptr) {
    std::memcpy(&socket, info.src_addr, std::min(sizeof socket, info.src_addrlen));
  }
  return tcp::IpEndpoint::from(&socket.any).value_or(tcp::IpEndpoint{}).address;
}

bool lies_in(const tcp::IpAddress& address, const char* subnet) {
  const auto parsed = tcp::Subnet::parse(subnet);
  return parsed && parsed->contains(address);
}

// The same text on every node of the subnet.
std::string subnet_of(tcp::IpAddress address, const NodeFacts& node) {
  for (const tcp::Interface& interface : node.interfaces) {
    if (interface.subnet.address != address) continue;
    for (unsigned bit = interface.subnet.prefix_bits; bit < 8 * address.bytes.size(); ++bit) {
      address.bytes[bit / 8] &= ~(std::byte{0x80} >> bit % 8);
    }
    break;
  }
  return address.text();
}

bool answers_for_others(const tcp::IpAddress& address, const NodeFacts& node) {
  const auto restricts = [&node](const std::string& interface) {
    int ignore = 0;
    int filter = 0;
    std::ifstream(node.ipv4_settings / interface / "arp_ignore") >> ignore;
    std::ifstream(node.ipv4_settings / interface / "arp_filter") >> filter;
    return ignore == 1 || ignore == 2 || filter != 0;
  };
  return address.is_v4() && !restricts("all") &&
         std::none_of(node.interfaces.begin(), node.interfaces.end(), [&](const auto& interface) {
           return interface.subnet.address == address && restricts(interface.name);
         });
}

// psm3 also runs over TCP on any Ethernet card. Its domain is named after its devices.
bool names_rdma_device(std::string_view domain, const NodeFacts& node) {
  std::error_code error;
  for (std::filesystem::directory_iterator device(node.rdma_devices, error), end; device != end;
       device.increment(error)) {
    if (domain.find(device->path().filename().native()) != std::string_view::npos) return true;
  }
  return false;
}

Merit merit_of(const fi_info& info) {
  const std::string_view core = core_provider(info);
  // rxd emulates RMA with datagrams. It is all that verbs offers on a card without an IP address.
  if (has_layer(info, "ofi_rxd") || has_layer(info, "ofi_mrail") ||
      is_one_of(core, {"sockets", "udp", "ucx", "lnx", "sm2"})) {
    return Merit::last_resort;
  }
  if (is_one_of(core, {"tcp", "net", "shm"})) return Merit::software;
  if (is_one_of(core, {"cxi", "efa", "opx", "psm2", "gni"})) return Merit::own_fabric;
  return core == "verbs" ? Merit::verbs : Merit::other_hardware;
}

std::optional<PciAddress> pci_address_of(const fi_info& info, const NodeFacts& node) {
  if (info.nic != nullptr && info.nic->bus_attr != nullptr &&
      info.nic->bus_attr->bus_type == FI_BUS_PCI) {
    const fi_pci_attr& pci = info.nic->bus_attr->attr.pci;
    return fmt::format("{:04x}:{:02x}:{:02x}.{:x}", pci.domain_id, pci.bus_id, pci.device_id,
                       pci.function_id);
  }
  // The verbs of libfabric 1.17 does not give it.
  std::error_code error;
  const auto device =
      std::filesystem::read_symlink(node.rdma_devices / nic_of(info) / "device", error);
  if (error) return std::nullopt;
  return device.filename().native();
}

// These look for the nearest NIC themselves, and heed the user's variables as they do.
bool chooses_nic_itself(const fi_info& info) {
  const std::string_view core = core_provider(info);
  return is_one_of(core, {"psm2", "psm3", "opx"}) ||
         (core == "verbs" &&
          !is_one_of(text_of(std::getenv("FI_VERBS_NIC_AFFINITY_POLICY")), {"", "none"}));
}

}  // namespace

std::string kind_of(const fi_info& offer) {
  const std::string_view provider = text_of(offer.fabric_attr->prov_name);
  const std::string_view link = text_of(offer.fabric_attr->name).ends_with("iWARP")
                                    ? "iWARP"
                                    : text_of(link_of(offer).network_type);
  if (core_provider(offer) != "verbs" || link.empty()) return std::string(provider);
  return fmt::format("{} over {}", provider, link);
}

std::string nic_of(const fi_info& offer) {
  const bool has_name = offer.nic != nullptr && offer.nic->device_attr != nullptr &&
                        offer.nic->device_attr->name != nullptr;
  return std::string(has_name ? offer.nic->device_attr->name : text_of(offer.domain_attr->name));
}

Offer read_offer(const fi_info& info, const NodeFacts& node) {
  Offer offer;
  offer.info = &info;
  offer.suits_plumb = suits_plumb(info);
  offer.merit = merit_of(info);
  offer.speed = link_of(info).speed;
  offer.kind = kind_of(info);
  offer.nic = nic_of(info);
  offer.pci = pci_address_of(info, node);
  offer.chooses_nic_itself = chooses_nic_itself(info);

  if (core_provider(info) == "verbs") offer.subnet = text_of(info.fabric_attr->name);
  if (const auto address = ip_address_of(info)) {
    const bool loopback = lies_in(*address, "127.0.0.0/8") || lies_in(*address, "::1");
    offer.listens = loopback ? Listens::on_loopback : Listens::on_network;
    offer.answers_for_others = offer.merit == Merit::verbs && answers_for_others(*address, node);
    offer.ipv6 = !address->is_v4();
    offer.subnet += " " + subnet_of(*address, node);
    // Such an address comes with the number of an interface, which differs between nodes.
    if (lies_in(*address, "fe80::/10")) offer.merit = Merit::last_resort;
  }
  // verbs offers native InfiniBand addresses beside those of IP, but rxm fails to open them.
  if (info.addr_format == FI_SOCKADDR_IB ||
      (core_provider(info) == "psm3" &&
       !names_rdma_device(text_of(info.domain_attr->name), node))) {
    offer.merit = Merit::last_resort;
    offer.listens = Listens::on_network;
  }
  return offer;
}

void adjust_for_opening(fi_info& offer) {
  offer.tx_attr->op_flags = 0;  // Only puts need the costly completion, and they ask for it.
  if (offer.domain_attr->av_type == FI_AV_UNSPEC) offer.domain_attr->av_type = FI_AV_TABLE;
  if (core_provider(offer) == "opx") {
    // opx sets up its path within a node only on request, and peers may be there if shm is off.
    offer.caps |= FI_LOCAL_COMM;
    offer.tx_attr->caps |= FI_LOCAL_COMM;
    offer.rx_attr->caps |= FI_LOCAL_COMM;
  }
}

}  // namespace plumb::core::ofi
