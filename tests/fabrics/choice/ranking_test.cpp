#include <gmock/gmock.h>

#include <cstdlib>

#include "tests/fabrics/choice/made_up_node.hpp"
#include "transports/ofi/universe.hpp"

namespace plumb::core::ofi {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

using Ranking = MadeUpNode;

TEST_F(Ranking, VerbsUnderRxmLeadsOnARoceCard) {
  add_rdma_device("mlx5_0", "0000:01:00.0");
  offer({"psm3", "mlx5_0"});
  offer({"verbs;ofi_rxd", "mlx5_0"});
  offer({"tcp;ofi_rxm", "eth0", "10.1.0.7/16"});
  offer({"verbs;ofi_rxm", "mlx5_0", "10.1.0.7/16"});
  EXPECT_THAT(titles(ranked()), ElementsAre("verbs;ofi_rxm mlx5_0", "psm3 mlx5_0",
                                            "tcp;ofi_rxm eth0", "verbs;ofi_rxd mlx5_0"));
  EXPECT_THAT(titles(ranked(Scope::network, /*hardware_only=*/true)),
              ElementsAre("verbs;ofi_rxm mlx5_0", "psm3 mlx5_0"));
}

TEST_F(Ranking, SlingshotLeadsTheManagementCard) {
  offer({"verbs;ofi_rxm", "mlx5_0", "10.1.0.7/16", "Ethernet", 400});
  offer({"cxi", "cxi0"});
  EXPECT_THAT(titles(ranked()), ElementsAre("cxi cxi0", "verbs;ofi_rxm mlx5_0"));
}

TEST_F(Ranking, ACardWithoutAUsableIpAddressIsLeftToUcx) {
  offer({"verbs;ofi_rxm", "mlx5_0", "fe80::7/64"});
  offer({"verbs;ofi_rxd", "mlx5_0"});
  offer({"verbs;ofi_rxm", "mlx5_0"}).addr_format = FI_SOCKADDR_IB;
  offer({"ucx", "mlx5_0"});
  EXPECT_THAT(ranked(Scope::network, /*hardware_only=*/true), IsEmpty());
  EXPECT_EQ(ranked().size(), 4);
}

TEST_F(Ranking, Psm3OverSocketsIsNoHardwareAndListensOnTheNetwork) {
  offer({"psm3", "eth0"});
  offer({"tcp", "eth0", "10.1.0.7/16"});
  offer({"tcp", "lo", "127.0.0.1/8"});
  offer({"tcp", "lo6", "::1"});
  EXPECT_THAT(titles(ranked()), ElementsAre("tcp eth0", "psm3 eth0"));
  EXPECT_THAT(titles(ranked(Scope::node)), ElementsAre("tcp lo", "tcp lo6"));
  EXPECT_THAT(ranked(Scope::network, /*hardware_only=*/true), IsEmpty());
}

TEST_F(Ranking, WhatCannotCarryPlumbIsDropped) {
  offer({.provider = "efa", .nic = "direct", .fabric = "efa-direct"});
  offer({"efa", "short"}).ep_attr->max_msg_size = 8928;
  offer({"cxi", "down"}).nic->link_attr->state = FI_LINK_DOWN;
  offer({"opx", "basic"}).domain_attr->mr_mode = 1;
  offer({.provider = "efa", .nic = "rdmap0s6", .fabric = "efa"});
  EXPECT_THAT(titles(ranked()), ElementsAre("efa rdmap0s6"));
}

TEST_F(Ranking, AnOfferNeedsNoNicAndNoNames) {
  fi_info& bare = offer({"shm", ""});
  bare.nic = nullptr;
  bare.domain_attr->name = bare.fabric_attr->name = nullptr;
  EXPECT_THAT(titles(ranked(Scope::node)), ElementsAre("shm "));
}

TEST_F(Ranking, NodesAgreeOnTheNetworkInWhateverOrderTheyListIt) {
  offer({"verbs;ofi_rxm", "slow", "10.0.0.7/16", "Ethernet", 25});
  offer({"verbs;ofi_rxm", "roce", "10.1.0.7/16", "Ethernet", 200});
  offer({"verbs;ofi_rxm", "six", "fd00::7/64", "InfiniBand", 200});
  offer({"verbs;ofi_rxm", "rail3", "10.3.0.7/16", "InfiniBand", 200});
  offer({"verbs;ofi_rxm", "rail2", "10.2.9.7/16", "InfiniBand", 200});
  const auto order = ElementsAre("verbs;ofi_rxm rail2", "verbs;ofi_rxm rail3", "verbs;ofi_rxm roce",
                                 "verbs;ofi_rxm six", "verbs;ofi_rxm slow");
  EXPECT_THAT(titles(ranked()), order);
  reverse_offers();
  EXPECT_THAT(titles(ranked()), order);
}

TEST_F(Ranking, CardsThatCannotTalkAreOfDifferentKinds) {
  EXPECT_EQ(kind_of(offer({"verbs;ofi_rxm", "a", "", "InfiniBand"})),
            "verbs;ofi_rxm over InfiniBand");
  EXPECT_EQ(kind_of(offer({"verbs;ofi_rxm", "b", "", "Ethernet"})), "verbs;ofi_rxm over Ethernet");
  EXPECT_EQ(kind_of(offer({"verbs;ofi_rxm", "c", "", "Ethernet", 0, "Ethernet-iWARP"})),
            "verbs;ofi_rxm over iWARP");
  EXPECT_EQ(kind_of(offer({"tcp", "ib0", "", "InfiniBand"})), "tcp");
}

TEST_F(Ranking, OpxKeepsItsAddressVectorAndReachesItsOwnNode) {
  fi_info& opx = offer({"opx", "hfi1_0"});
  opx.domain_attr->av_type = static_cast<fi_av_type>(1);  // FI_AV_MAP
  adjust_for_opening(opx);
  EXPECT_NE(opx.domain_attr->av_type, FI_AV_TABLE);
  EXPECT_NE(opx.caps & opx.tx_attr->caps & opx.rx_attr->caps & FI_LOCAL_COMM, 0);

  fi_info& efa = offer({"efa", "rdmap0s6"});
  adjust_for_opening(efa);
  EXPECT_EQ(efa.domain_attr->av_type, FI_AV_TABLE);
  EXPECT_EQ(efa.caps & FI_LOCAL_COMM, 0);  // It would start shm, which installs signal handlers.
}

TEST(Universe, ShrinksOnlyForAShortQueueAndNeverAgainstTheUser) {
  ::unsetenv("FI_UNIVERSE_SIZE");
  EXPECT_EQ(universe_to_fit(32'767), 127);
  EXPECT_EQ(universe_to_fit(262'143), 1023);
  EXPECT_EQ(universe_to_fit(262'144), std::nullopt);
  EXPECT_EQ(universe_to_fit(0), std::nullopt);
  ASSERT_EQ(::setenv("FI_UNIVERSE_SIZE", "4096", 1), 0);
  EXPECT_EQ(universe_to_fit(32'767), std::nullopt);
  ::unsetenv("FI_UNIVERSE_SIZE");
}

}  // namespace
}  // namespace plumb::core::ofi
