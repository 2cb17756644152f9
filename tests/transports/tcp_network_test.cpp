// tcp between two network namespaces, which each test makes anew and joins by a veth pair. Run it
// under `unshare --map-root-user --net`.

#include <gmock/gmock.h>
#include <sched.h>
#include <unistd.h>

#include <cstdlib>

#include "tests/transports/station.hpp"

namespace plumb::core {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

void shell(const std::string& commands) {
  if (std::system(("set -e; " + commands).c_str()) != 0) throw std::runtime_error(commands);
}

void enter_new_network() {
  if (::unshare(CLONE_NEWNET) != 0) throw std::runtime_error("cannot make a network namespace");
  shell("ip link set lo up");
}

struct Network {
  std::string near_setup = "ip address add 10.0.0.1/24 dev near";
  std::string far_setup = "ip address add 10.0.0.2/24 dev far";
  std::chrono::milliseconds timeout = 2s;
  std::vector<std::string> far_interfaces{};
};

class TcpNetwork : public testing::Test {
 protected:
  // The far side echoes whoever writes to it first. It never gives up: a black hole cuts one way
  // only, so its reset would arrive and hide whether the near side finds the cut by itself.
  void join(const Network& network) {
    enter_new_network();
    const pid_t parent = ::getpid();
    far.emplace(
        TransportId::tcp,
        [](Station& own) {
          if (!run_until({&own}, [&] { return !own.received.empty(); })) return;
          echo_to({own.received.begin()->first, {}})(own);
        },
        StationOptions{Scope::network, 1h, network.far_interfaces},
        [&] {
          enter_new_network();
          shell(
              fmt::format("ip link add far type veth peer name near netns {}; {}; "
                          "ip link set far up",
                          parent, network.far_setup));
        });
    shell("ip link set near up; " + network.near_setup);
    near.emplace(TransportId::tcp, StationOptions{Scope::network, network.timeout});
    ASSERT_TRUE(near->transport().probe(far->card().contact()).ok());
    far->start();
  }

  void await_echo(const ByteString& sent) {
    ByteString& echoed = near->received[far->card().id];
    ASSERT_TRUE(run_until({&*near}, [&] { return echoed.size() >= sent.size() || is_lost(); }));
    ASSERT_TRUE(std::exchange(echoed, {}) == sent) << near->losses[far->card().id].message();
  }
  void expect_echo() {
    near->send(far->card(), pattern(100 * kKiB));
    await_echo(pattern(100 * kKiB));
  }

  bool is_lost() { return near->sees_end_of(far->card()); }
  Status await_loss() {
    EXPECT_TRUE(run_until({&*near}, [&] { return is_lost(); }));
    return near->losses[far->card().id];
  }

  // Packets vanish, and no error comes back: the far side's address gets a wrong hardware address.
  static std::string black_hole(std::string_view address) {
    return fmt::format("ip neighbour replace {} lladdr 02:00:00:00:00:99 dev near", address);
  }

  std::optional<Remote> far;
  std::optional<Station> near;
};

TEST_F(TcpNetwork, CarriesDataOverIpv6) {
  join({.near_setup = "ip address add fd00::1/64 dev near nodad",
        .far_setup = "ip address add fd00::2/64 dev far nodad"});
  expect_echo();
}

TEST_F(TcpNetwork, S29DeadAndBridgeAddressesListedFirstDoNotStall) {
  // With this timeout, waiting for the first address to fail would be a hang.
  join({.near_setup = "ip address add 10.0.0.1/24 dev near; ip address add 172.17.0.1/16 dev lo; " +
                      black_hole("10.0.0.9"),
        .far_setup = "for a in 172.17.0.1/16 10.7.0.1/24 10.0.0.9/24 10.0.0.2/24; do "
                     "ip address add $a dev far; done",
        .timeout = 1h});
  expect_echo();
}

TEST_F(TcpNetwork, OnlyTheNamedInterfacesAreUsedAndAFailureNamesThem) {
  join({.near_setup = "ip address add 10.0.0.1/24 dev near; " + black_hole("10.0.0.9"),
        .far_setup = "ip address add 10.0.0.2/24 dev far; ip address add 10.0.0.9/24 dev far",
        .timeout = 200ms,
        .far_interfaces = {"10.0.0.8/29"}});
  near->send(far->card(), pattern(1));
  const Status why = await_loss();
  EXPECT_EQ(why.code(), Code::unreachable);
  EXPECT_THAT(why.message(), testing::AllOf(HasSubstr("10.0.0.9"), HasSubstr("timed out"),
                                            HasSubstr("PLUMB_TCP_INTERFACES")));
}

TEST_F(TcpNetwork, ACutIsFoundWhileIdle) {
  join({});
  expect_echo();
  shell(black_hole("10.0.0.2"));
  EXPECT_EQ(await_loss().code(), Code::peer_failed);
}

TEST_F(TcpNetwork, ACutIsFoundWithDataUnderWay) {
  join({});
  expect_echo();
  shell(black_hole("10.0.0.2"));
  near->send(far->card(), pattern(kMiB));
  EXPECT_THAT(await_loss().message(), HasSubstr("timed out"));
}

TEST_F(TcpNetwork, ACutIsFoundWhenTheOwnInterfaceGoesDown) {
  join({});
  expect_echo();
  shell("ip link set near down");
  near->send(far->card(), pattern(100));
  EXPECT_EQ(await_loss().code(), Code::peer_failed);
}

TEST_F(TcpNetwork, AStoppedPeerWithAFullWindowOutlastsTheTimeout) {
  join({});
  expect_echo();
  far->stop();
  const ByteString sent = pattern(16 * kMiB);
  near->send(far->card(), sent);
  run_for({&*near}, 4s);
  ASSERT_FALSE(near->all_sent());
  far->resume();
  await_echo(sent);
}

}  // namespace
}  // namespace plumb::core
