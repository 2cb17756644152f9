#include <gmock/gmock.h>

#include "tests/transports/station.hpp"
#include "transports/tcp/interfaces.hpp"

namespace plumb::core::tcp {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Subnet subnet(const std::string& text) { return Subnet::parse(text).value(); }

std::vector<Interface> cluster_node() {
  return {{"lo", subnet("127.0.0.1/8"), true},
          {"docker0", subnet("172.17.0.1/16"), false, false},
          {"eth0", subnet("10.1.2.3/20")},
          {"ib0", subnet("192.168.7.3/24")},
          {"ib0", subnet("fd00:7::3/64")}};
}

std::vector<std::string> chosen_by(const std::vector<std::string>& wanted) {
  std::vector<std::string> addresses;
  for (const Interface& interface : must(choose_interfaces(cluster_node(), wanted))) {
    addresses.push_back(interface.subnet.address.text());
  }
  return addresses;
}

std::vector<std::string> order_of(const std::vector<std::string>& offered) {
  std::vector<IpEndpoint> endpoints;
  endpoints.reserve(offered.size());
  for (const std::string& text : offered) endpoints.push_back({subnet(text).address});
  std::vector<std::string> addresses;
  for (const IpEndpoint& endpoint : dialling_order(endpoints, cluster_node())) {
    addresses.push_back(endpoint.address.text());
  }
  return addresses;
}

TEST(TcpInterfaces, ByDefaultAllButLoopbackWithIdleBridgesLast) {
  EXPECT_THAT(chosen_by({}), ElementsAre("10.1.2.3", "192.168.7.3", "fd00:7::3", "172.17.0.1"));
}

TEST(TcpInterfaces, NamesSubnetsAndAddressesChooseInTheirOrder) {
  EXPECT_THAT(chosen_by({"ib0", "eth9", "10.1.0.0/20", "ib0"}),
              ElementsAre("192.168.7.3", "fd00:7::3", "10.1.2.3"));
  EXPECT_THAT(chosen_by({"FD00::/8", "127.0.0.1"}), ElementsAre("fd00:7::3", "127.0.0.1"));
  EXPECT_THAT(chosen_by({"0.0.0.0/0"}), testing::SizeIs(4));
  EXPECT_THAT(chosen_by({"10.1.2.2/31"}), ElementsAre("10.1.2.3"));
}

TEST(TcpInterfaces, AChoiceThatMatchesNothingListsWhatThereIs) {
  EXPECT_THAT(choose_interfaces(cluster_node(), {"eth1", "10.1.16.0/20"}).status().message(),
              HasSubstr("eth0 (10.1.2.3), ib0 (192.168.7.3)"));
}

TEST(TcpInterfaces, AMalformedSubnetIsNamed) {
  for (const char* text : {"10.0.0.0/33", "10.0.0/8", "10.0.0.0/", "::/129", "::/-1", "eth0/24"}) {
    EXPECT_THAT(choose_interfaces(cluster_node(), {"eth0", text}).status().message(),
                HasSubstr(text));
  }
}

TEST(TcpInterfaces, SharedSubnetsAreDialledFirstAndOwnAddressesNot) {
  EXPECT_THAT(order_of({"172.17.0.1", "10.9.9.9", "fd00:7::4", "10.1.2.4"}),
              ElementsAre("fd00:7::4", "10.1.2.4", "10.9.9.9"));
  EXPECT_THAT(order_of({"127.0.0.1"}), ElementsAre("127.0.0.1"));
}

TEST(TcpInterfaces, ThisNodesLoopbackIsListedWithItsMask) {
  const Interface found = must(choose_interfaces(must(list_interfaces()), {"127.0.0.1"})).front();
  EXPECT_TRUE(found.loopback);
  EXPECT_EQ(found.subnet.prefix_bits, subnet("127.0.0.0/8").prefix_bits);
}

}  // namespace
}  // namespace plumb::core::tcp
