// The handshake, against plain sockets on loopback that play a peer or a stranger.

#include <arpa/inet.h>
#include <gmock/gmock.h>
#include <netinet/tcp.h>
#include <sys/resource.h>
#include <unistd.h>

#include "tests/transports/station.hpp"
#include "transports/tcp/acceptor.hpp"

namespace plumb::core::tcp {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

constexpr ProcessId kPlayedPeer{42};

class PlainSocket {
 public:
  explicit PlainSocket(int fd = ::socket(AF_INET, SOCK_STREAM, 0))
      : fd_(must(Descriptor::from(fd, "socket"))) {
    const int on = 1;
    ::setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  }

  bool connect(const IpEndpoint& endpoint) const {
    const SocketAddress address = endpoint.for_socket();
    return ::connect(fd_.get(), &address.any, sizeof address) == 0;
  }
  std::uint16_t listen() const {
    SocketAddress address = IpEndpoint{IpAddress::loopback()}.for_socket();
    socklen_t size = sizeof address;
    EXPECT_EQ(::bind(fd_.get(), &address.any, size), 0);
    EXPECT_EQ(::listen(fd_.get(), 16), 0);
    EXPECT_EQ(::getsockname(fd_.get(), &address.any, &size), 0);
    return IpEndpoint::from(&address.any).value_or(IpEndpoint{}).port;
  }
  PlainSocket accept() const { return PlainSocket(::accept(fd_.get(), nullptr, nullptr)); }

  void send(ConstBytes bytes) const {
    EXPECT_EQ(::send(fd_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL), std::ssize(bytes));
  }
  bool readable() const { return becomes_readable(fd_.get(), 0ms); }
  // Runs `station` until this socket has something. Empty at the end of the stream.
  ByteString read(Station& station) const {
    EXPECT_TRUE(run_until({&station}, [&] { return readable(); }));
    ByteString bytes(kKiB);
    const ssize_t size = ::recv(fd_.get(), bytes.data(), bytes.size(), MSG_DONTWAIT);
    bytes.resize(static_cast<std::size_t>(std::max<ssize_t>(size, 0)));
    return bytes;
  }
  void close() { fd_ = {}; }
  void reset() {
    const linger abort{1, 0};
    ::setsockopt(fd_.get(), SOL_SOCKET, SO_LINGER, &abort, sizeof abort);
    close();
  }

 private:
  Descriptor fd_;
};

class Tcp : public testing::Test {
 protected:
  PlainSocket dial() const {
    PlainSocket socket;
    EXPECT_TRUE(socket.connect({IpAddress::loopback(), listing.loopback_port}));
    return socket;
  }
  ByteString hello() const { return encode(Hello{listing.secret, kPlayedPeer, host.id()}); }
  PlainSocket welcomed() {
    PlainSocket socket = dial();
    socket.send(hello());
    EXPECT_THAT(socket.read(host), testing::ElementsAreArray(listing.countersign));
    return socket;
  }
  PlainSocket committed() {
    PlainSocket socket = welcomed();
    socket.send(kCommit);
    return socket;
  }
  void expect_a_peer_gets_through() {
    Station peer(TransportId::tcp);
    peer.send(host.card(), pattern(10));
    ASSERT_TRUE(run_until({&peer, &host}, [&] { return host.received[peer.id()] == pattern(10); }));
  }
  Status await_loss(ProcessId peer) {
    EXPECT_TRUE(run_until({&host}, [&] { return host.losses.contains(peer); }));
    return host.losses[peer];
  }

  Station host{TransportId::tcp};
  const Listing listing = must(decode_listing(host.card().entry));
};

TEST_F(Tcp, AOneNodeJobListensOnlyOnLoopbackWithItsOwnSecret) {
  EXPECT_THAT(listing.endpoints, testing::IsEmpty());
  // Another address of the loopback interface: a wildcard listener would answer there.
  const IpAddress other = IpAddress::parse("127.0.0.2").value_or(IpAddress::loopback());
  EXPECT_FALSE(PlainSocket().connect({other, listing.loopback_port}));
  EXPECT_NE(must(decode_listing(Station(TransportId::tcp).card().entry)).secret, listing.secret);
  EXPECT_NE(listing.countersign, listing.secret);
}

TEST_F(Tcp, AHelloWithAnyWrongByteGetsNothingAndGivesNothing) {
  constexpr std::size_t kSenderAt = 22;  // The dialler's own name is its to choose.
  for (std::size_t at = 0; at < kHelloBytes; ++at) {
    if (at >= kSenderAt && at < kSenderAt + sizeof(ProcessId)) continue;
    ByteString bytes = hello();
    bytes[at] ^= std::byte{1};
    bytes.insert(bytes.end(), 20, kCommit[0]);
    const PlainSocket stranger = dial();
    stranger.send(bytes);
    EXPECT_THAT(stranger.read(host), testing::IsEmpty()) << at;
  }
  EXPECT_TRUE(host.received.empty());
  EXPECT_TRUE(host.losses.empty());
  expect_a_peer_gets_through();
}

TEST_F(Tcp, SilentStrangersNeitherStallPeersNorUseUpDescriptors) {
  const PlainSocket slow_peer = welcomed();
  const std::size_t before = open_descriptors();
  std::vector<PlainSocket> strangers;
  for (std::size_t i = 0; i < 4 * Acceptor::kMaxStrangers; ++i) {
    strangers.push_back(dial());
    if (i % 2 == 0) strangers.back().send(pattern(kHelloBytes - 1));
  }
  expect_a_peer_gets_through();
  EXPECT_LE(open_descriptors(), before + strangers.size() + Acceptor::kMaxStrangers + 1);

  slow_peer.send(kCommit);
  slow_peer.send(pattern(5));
  EXPECT_TRUE(run_until({&host}, [&] { return host.received[kPlayedPeer] == pattern(5); }));
}

TEST_F(Tcp, AHandshakeAndDataMayComeByteByByte) {
  const PlainSocket peer = dial();
  const auto trickle = [&](const ByteString& bytes) {
    for (const std::byte& byte : bytes) {
      peer.send({&byte, 1});
      host.step();
    }
  };
  trickle(hello());
  EXPECT_THAT(peer.read(host), testing::ElementsAreArray(listing.countersign));
  peer.send(kCommit);
  trickle(pattern(40));
  EXPECT_TRUE(run_until({&host}, [&] { return host.received[kPlayedPeer] == pattern(40); }));
}

TEST_F(Tcp, APeerThatNeverPausesDoesNotStarveAnother) {
  const PlainSocket chatty = committed();
  Station quiet(TransportId::tcp);
  for (int poll = 0; poll < 200; ++poll) {
    chatty.send(pattern(1));
    host.step();
    if (poll == 20) quiet.send(host.card(), pattern(10));
    quiet.step();
  }
  EXPECT_EQ(host.received[quiet.id()], pattern(10));
}

TEST_F(Tcp, AConnectionThatLostTheRaceIsNeitherUsedNorMourned) {
  PlainSocket loser = welcomed();
  const PlainSocket winner = committed();
  winner.send(pattern(1));
  ASSERT_TRUE(run_until({&host}, [&] { return !host.received.empty(); }));
  loser.close();
  host.send({kPlayedPeer, {}}, pattern(9));
  EXPECT_EQ(winner.read(host), pattern(9));
  EXPECT_TRUE(host.losses.empty());
}

TEST_F(Tcp, AResetInMidMessageIsReportedAfterTheDataAndIsFinal) {
  PlainSocket peer = committed();
  peer.send(pattern(21));
  peer.reset();
  const Status why = await_loss(kPlayedPeer);
  EXPECT_EQ(why.code(), Code::peer_failed);
  EXPECT_THAT(why.message(), HasSubstr("reset"));
  EXPECT_EQ(host.received[kPlayedPeer], pattern(21));

  const ConstBytes piece = kCommit;
  EXPECT_EQ(host.stream_to({kPlayedPeer, {}}).write({&piece, 1}).status().code(),
            Code::peer_failed);
  EXPECT_THAT(committed().read(host), testing::IsEmpty());
}

TEST_F(Tcp, ALossWaitsForTheDataOnThePeersOtherConnection) {
  PlainSocket first = committed();
  PlainSocket second = committed();
  first.close();
  EXPECT_THAT(second.read(host), testing::IsEmpty());  // The host has seen the first one end.
  second.send(pattern(33));
  second.close();
  EXPECT_EQ(await_loss(kPlayedPeer).code(), Code::peer_failed);
  EXPECT_EQ(host.received[kPlayedPeer], pattern(33));
}

TEST_F(Tcp, ALossDoesNotWaitForEverOnAnotherConnection) {
  const PlainSocket silent = committed();
  committed().reset();
  EXPECT_EQ(await_loss(kPlayedPeer).code(), Code::peer_failed);
}

TEST_F(Tcp, NoDataGoesToAnotherProgramAtThePeersAddress) {
  const PlainSocket impostor;
  const Card card{
      kPlayedPeer,
      encode(Listing{must(random_token()), must(random_token()), impostor.listen(), {}})};
  host.send(card, pattern(100));
  const PlainSocket connection = impostor.accept();
  const ByteString heard = connection.read(host);
  EXPECT_EQ(heard.size(), kHelloBytes);
  connection.send(heard);
  EXPECT_THAT(await_loss(kPlayedPeer).message(), HasSubstr("another program"));
  EXPECT_THAT(connection.read(host), testing::IsEmpty());
}

TEST_F(Tcp, APeerThatHasEndedIsLostAtOnce) {
  const Card gone = Station(TransportId::tcp).card();
  host.send(gone, pattern(1));
  EXPECT_THAT(await_loss(gone.id).message(), HasSubstr("has ended"));
}

TEST_F(Tcp, ADiallerThatWasPushedOutDialsAgain) {
  const PlainSocket listener;
  host.send({kPlayedPeer, encode(Listing{{}, listing.secret, listener.listen(), {}})}, pattern(7));
  listener.accept().close();
  ASSERT_TRUE(run_until({&host}, [&] { return listener.readable(); }));
  const PlainSocket connection = listener.accept();
  EXPECT_EQ(connection.read(host).size(), kHelloBytes);
  connection.send(listing.secret);
  EXPECT_TRUE(run_until({&host}, [&] { return host.all_sent(); }));
}

TEST_F(Tcp, PeersThatDialEachOtherShareOneConnection) {
  for (int round = 0; round < 16; ++round) {  // Either may have the larger id.
    Station one(TransportId::tcp);
    Station other(TransportId::tcp);
    const std::size_t before = open_descriptors();
    one.send(other.card(), pattern(3));
    other.send(one.card(), pattern(4));
    ASSERT_TRUE(run_until({&one, &other}, [&] {
      return one.received[other.id()] == pattern(4) && other.received[one.id()] == pattern(3) &&
             open_descriptors() == before + 2;
    }));
    EXPECT_TRUE(one.losses.empty() && other.losses.empty());
  }
}

TEST_F(Tcp, AListenerWithoutDescriptorsTurnsAPeerAwayWithAReason) {
  Remote exhausted(TransportId::tcp, [&](Station& own) {
    const rlimit few{64, 64};
    if (::setrlimit(RLIMIT_NOFILE, &few) != 0) return;
    while (::dup(STDERR_FILENO) >= 0) {
    }
    while (becomes_readable(own.transport().prepare_to_sleep().fd, 60s)) own.step();
  });
  exhausted.start();
  const auto stream = must(host.transport().connect(exhausted.card().contact()));
  ASSERT_TRUE(run_until({&host}, [&] { return !stream->is_open().ok(); }));
  EXPECT_THAT(stream->is_open().status().message(), HasSubstr("run out of descriptors"));
  EXPECT_TRUE(host.losses.empty());
}

}  // namespace
}  // namespace plumb::core::tcp
