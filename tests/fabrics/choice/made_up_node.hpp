#pragma once

#include <gtest/gtest.h>
#include <unistd.h>

#include <deque>
#include <fstream>

#include "transports/ofi/ranking.hpp"

namespace plumb::core::ofi {

// One entry of fi_getinfo's list. The names are those that the providers' sources give.
struct Entry {
  std::string provider;
  std::string nic;
  std::string address = {};  // With its subnet's length: "10.1.0.7/16".
  std::string link = {};
  std::size_t gigabits = 0;
  std::string fabric = {};
  std::uint8_t pci_bus = 0;  // 0 for an entry without a PCI address.
};

// A node whose offers, interfaces and RDMA devices a test makes up.
class MadeUpNode : public testing::Test {
 protected:
  MadeUpNode() {
    std::filesystem::create_directories(folder_ / "infiniband");
    facts_.rdma_devices = folder_ / "infiniband";
    facts_.ipv4_settings = folder_ / "conf";
    set_arp_ignore("all", 2);
  }
  ~MadeUpNode() override { std::filesystem::remove_all(folder_); }

  fi_info& offer(Entry entry) {
    Stored& stored = stored_.emplace_back();
    Entry& kept = stored.entry = std::move(entry);
    stored.fabric.prov_name = kept.provider.data();
    stored.fabric.name = kept.fabric.data();
    stored.domain.name = stored.device.name = kept.nic.data();
    stored.endpoint.max_msg_size = std::size_t{1} << 30;
    stored.link.network_type = kept.link.data();
    stored.link.speed = kept.gigabits * 1'000'000'000;
    stored.bus.bus_type = kept.pci_bus == 0 ? FI_BUS_UNKNOWN : FI_BUS_PCI;
    stored.bus.attr.pci.bus_id = kept.pci_bus;
    stored.nic.device_attr = &stored.device;
    stored.nic.link_attr = &stored.link;
    stored.nic.bus_attr = &stored.bus;
    fi_info& info = stored.info;
    info.fabric_attr = &stored.fabric;
    info.domain_attr = &stored.domain;
    info.ep_attr = &stored.endpoint;
    info.tx_attr = &stored.transmit;
    info.rx_attr = &stored.receive;
    info.nic = &stored.nic;
    if (const auto subnet = tcp::Subnet::parse(kept.address)) {
      facts_.interfaces.push_back({.name = kept.nic, .subnet = *subnet});
      stored.socket = tcp::IpEndpoint{subnet->address}.for_socket();
      info.addr_format = subnet->address.is_v4() ? FI_SOCKADDR_IN : FI_SOCKADDR_IN6;
      info.src_addr = &stored.socket;
      info.src_addrlen = sizeof stored.socket;
    }
    return info;
  }

  void set_arp_ignore(const std::string& interface, int value) {
    std::filesystem::create_directories(facts_.ipv4_settings / interface);
    std::ofstream(facts_.ipv4_settings / interface / "arp_ignore") << value << '\n';
  }

  void add_rdma_device(const std::string& name, const std::string& pci) {
    std::filesystem::create_directory(facts_.rdma_devices / name);
    std::filesystem::create_symlink("../../../" + pci, facts_.rdma_devices / name / "device");
  }

  std::vector<Offer> ranked(Scope scope = Scope::network, bool hardware_only = false) const {
    std::vector<Offer> offers;
    offers.reserve(stored_.size());
    for (const Stored& stored : stored_) offers.push_back(read_offer(stored.info, facts_));
    return rank_networks(std::move(offers), scope, hardware_only);
  }

  static std::vector<std::string> titles(const std::vector<Offer>& offers) {
    std::vector<std::string> result;
    result.reserve(offers.size());
    for (const Offer& offer : offers) {
      result.push_back(fmt::format("{} {}", offer.info->fabric_attr->prov_name, offer.nic));
    }
    return result;
  }

  void reverse_offers() {
    for (std::size_t i = 0; i < stored_.size() / 2; ++i) {
      std::swap(stored_[i].info, stored_[stored_.size() - 1 - i].info);
    }
  }

  const std::filesystem::path& folder() const { return folder_; }

 private:
  struct Stored {
    Entry entry;
    fi_info info{};
    fi_fabric_attr fabric{};
    fi_domain_attr domain{};
    fi_ep_attr endpoint{};
    fi_tx_attr transmit{};
    fi_rx_attr receive{};
    fid_nic nic{};
    fi_device_attr device{};
    fi_link_attr link{};
    fi_bus_attr bus{};
    tcp::SocketAddress socket{};
  };

  std::filesystem::path folder_ = fmt::format("{}plumb_node_{}", testing::TempDir(), ::getpid());
  std::deque<Stored> stored_;
  NodeFacts facts_;
};

}  // namespace plumb::core::ofi
