#include <dlfcn.h>
#include <gmock/gmock.h>

#include <cstdlib>
#include <fstream>

#include "tests/fabrics/choice/made_up_node.hpp"

namespace plumb::core::ofi {
namespace {

using testing::ElementsAre;

// hwloc's synthetic descriptions have no devices, so the machine is written as its XML.
std::string part(std::string_view type, unsigned index, unsigned processors, unsigned memories,
                 const std::string& inside = {}, std::string_view more = {}) {
  return fmt::format(R"(<object type="{0}" os_index="{1}" cpuset="{2:#x}" )"
                     R"(complete_cpuset="{2:#x}" nodeset="{3:#x}" complete_nodeset="{3:#x}" {4}>)"
                     "{5}</object>\n",
                     type, index, processors, memories, more, inside);
}

std::string card(unsigned bus) {
  return fmt::format(R"(<object type="PCIDev" pci_busid="0000:{:02x}:00.0" )"
                     R"(pci_type="0207 [15b3:101b] [15b3:0007] 00"/>)",
                     bus);
}

std::string quarter(unsigned index, const std::string& cards) {
  const unsigned both = 3U << (2 * index);
  const unsigned memory = 1U << index;
  return part("Group", index, both, memory,
              part("NUMANode", index, both, memory) +
                  part("PU", 2 * index, 1U << (2 * index), memory) +
                  part("PU", 2 * index + 1, 2U << (2 * index), memory) + cards,
              R"(kind="1000" subkind="0")");
}

// Two packages of two NUMA nodes, each with two processors:
//
//   processors   0 1  |  2 3  ||  4 5  |  6 7
//   PCI buses    1 2  |       ||  3    |  4
class Nics : public MadeUpNode {
 protected:
  Nics() {
    const std::string packages =
        part("Package", 0, 0x0f, 0x3, quarter(0, card(1) + card(2)) + quarter(1, "")) +
        part("Package", 1, 0xf0, 0xc, quarter(2, card(3)) + quarter(3, card(4)));
    std::ofstream(folder() / "machine.xml")
        << "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
           "<!DOCTYPE topology SYSTEM \"hwloc2.dtd\">\n<topology version=\"2.0\">\n"
        << part("Machine", 0, 0xff, 0xf, packages, R"(allowed_cpuset="0xff" allowed_nodeset="0xf")")
        << "</topology>\n";
    ::setenv("HWLOC_XMLFILE", (folder() / "machine.xml").c_str(), 1);
    ::setenv("HWLOC_PLUGINS_PATH", "", 1);  // They leak, and none is needed.
  }
  ~Nics() override { ::unsetenv("HWLOC_XMLFILE"); }

  void offer_slingshot(std::initializer_list<std::uint8_t> buses) {
    for (const std::uint8_t bus : buses) {
      offer({.provider = "cxi", .nic = fmt::format("cxi{}", bus), .pci_bus = bus});
    }
  }

  // The NICs in the order that a new rank on these processors tries them. The rank stays.
  std::vector<std::string> order_for(const std::vector<unsigned>& processors) {
    std::vector<Offer> offers = ranked();
    claims_.push_back(rank_nics(offers, processors, fmt::format("plumb-test-{}", ::getpid())));
    std::vector<std::string> nics;
    nics.reserve(offers.size());
    for (const Offer& offer : offers) nics.push_back(offer.nic);
    return nics;
  }

  std::vector<std::string> choices_of(const std::vector<std::vector<unsigned>>& ranks) {
    std::vector<std::string> nics;
    nics.reserve(ranks.size());
    for (const auto& processors : ranks) nics.push_back(order_for(processors).front());
    return nics;
  }

  void end_rank(std::size_t rank) { claims_[rank] = {}; }

 private:
  std::vector<Descriptor> claims_;
};

TEST_F(Nics, TheNearestLeadsAndTheRestFollowByDistance) {
  offer_slingshot({1, 2, 3, 4});
  EXPECT_THAT(order_for({6}), ElementsAre("cxi4", "cxi3", "cxi1", "cxi2"));
  EXPECT_THAT(order_for({4, 5}), ElementsAre("cxi3", "cxi4", "cxi1", "cxi2"));
}

TEST_F(Nics, RanksThatAlternateBetweenPackagesStillSpread) {
  offer_slingshot({1, 2, 3, 4});
  EXPECT_THAT(choices_of({{0}, {4}, {1}, {5}, {2}, {6}, {3}, {7}}),
              ElementsAre("cxi1", "cxi3", "cxi2", "cxi3", "cxi1", "cxi4", "cxi2", "cxi4"));
}

TEST_F(Nics, UnboundRanksTakeTurnsAndOneThatEndsFreesItsPlace) {
  offer_slingshot({1, 3, 4});
  const std::vector<unsigned> all{0, 1, 2, 3, 4, 5, 6, 7};
  EXPECT_THAT(choices_of({all, all, all, all}), ElementsAre("cxi1", "cxi3", "cxi4", "cxi1"));
  end_rank(2);
  EXPECT_THAT(choices_of({all, all}), ElementsAre("cxi4", "cxi3"));
}

TEST_F(Nics, NicsThatHwlocDoesNotKnowAreFarButShared) {
  offer_slingshot({8, 9, 4});
  EXPECT_THAT(choices_of({{7}, {7}, {0}, {0}}), ElementsAre("cxi4", "cxi4", "cxi8", "cxi9"));
}

TEST_F(Nics, SysfsLocatesAVerbsCardWhoseOfferHasNoPciAddress) {
  add_rdma_device("mlx5_0", "0000:01:00.0");
  add_rdma_device("mlx5_1", "0000:04:00.0");
  offer({"verbs;ofi_rxm", "mlx5_0", "10.1.0.7/16"});
  offer({"verbs;ofi_rxm", "mlx5_1", "10.1.9.8/16"});
  EXPECT_THAT(choices_of({{7}, {7}, {0}}), ElementsAre("mlx5_1", "mlx5_1", "mlx5_0"));

  ASSERT_EQ(::setenv("FI_VERBS_NIC_AFFINITY_POLICY", "manual", 1), 0);
  EXPECT_EQ(order_for({7}).front(), "mlx5_0");
  ::unsetenv("FI_VERBS_NIC_AFFINITY_POLICY");
}

TEST_F(Nics, CardsThatAnswerArpForEachOtherAreNotSpreadOver) {
  offer({"verbs;ofi_rxm", "ib0", "10.1.0.7/16", "InfiniBand", 200, "", 1});
  offer({"verbs;ofi_rxm", "ib1", "10.1.0.8/16", "InfiniBand", 200, "", 4});
  set_arp_ignore("all", 0);
  set_arp_ignore("ib1", 1);
  EXPECT_EQ(order_for({7}).front(), "ib0");
  set_arp_ignore("ib0", 1);
  EXPECT_EQ(order_for({7}).front(), "ib1");
}

TEST_F(Nics, ANearCardOnAnotherNetworkIsNotTaken) {
  offer({"verbs;ofi_rxm", "far", "10.1.0.7/16", "InfiniBand", 200, "IB-0xfe80", 1});
  offer({"verbs;ofi_rxm", "other_ip", "10.2.0.7/16", "InfiniBand", 200, "IB-0xfe80", 4});
  offer({"verbs;ofi_rxm", "other_prefix", "10.1.0.8/16", "InfiniBand", 200, "IB-0xfec0", 4});
  offer({"verbs;ofi_rxm", "roce", "10.1.0.9/16", "Ethernet", 200, "IB-0xfe80", 4});
  EXPECT_THAT(choices_of({{7}, {7}}), ElementsAre("far", "far"));
}

// A variable such as FI_CXI_DEVICE_NAME leaves only its devices among the offers.
TEST_F(Nics, TheUsersOnlyDeviceIsTakenHoweverFar) {
  offer_slingshot({1});
  offer({"verbs;ofi_rxm", "near", "10.1.0.7/16", "Ethernet", 200, "", 4});
  EXPECT_THAT(choices_of({{7}, {7}}), ElementsAre("cxi1", "cxi1"));
}

TEST_F(Nics, AProviderThatChoosesItselfKeepsItsOrder) {
  offer({.provider = "opx", .nic = "hfi1_0", .pci_bus = 1});
  offer({.provider = "opx", .nic = "hfi1_1", .pci_bus = 4});
  EXPECT_THAT(choices_of({{7}, {7}}), ElementsAre("hfi1_0", "hfi1_0"));
}

using NicsDeathTest = Nics;

TEST_F(NicsDeathTest, HwlocIsLoadedOnlyForAChoice) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");  // A new process, in which no test has loaded it.
  const auto loads_hwloc = [this] {
    order_for({0});
    return ::dlopen("libhwloc.so.15", RTLD_LAZY | RTLD_NOLOAD) != nullptr;
  };
  const auto exit_with_findings = [&] {
    offer_slingshot({1});
    const bool with_one = loads_hwloc();
    offer_slingshot({2});
    const bool with_two = loads_hwloc();
    std::filesystem::remove_all(folder());
    std::_Exit((with_one ? 1 : 0) + (with_two ? 2 : 0));
  };
  EXPECT_EXIT(exit_with_findings(), testing::ExitedWithCode(2), "");
}

}  // namespace
}  // namespace plumb::core::ofi
