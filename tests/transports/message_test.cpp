// What every transport with the message ability promises.

#include <gtest/gtest.h>
#include <sys/time.h>
#include <unistd.h>

#include <csignal>
#include <list>

#include "tests/transports/station.hpp"

namespace plumb::core {
namespace {

using namespace std::chrono_literals;

class Messages : public testing::TestWithParam<TransportId> {
 protected:
  // Opens the streams both ways, and leaves nothing under way.
  void shake_hands() {
    a.send(b.card(), pattern(1));
    b.send(a.card(), pattern(1));
    ASSERT_TRUE(run_until({&a, &b}, [&] { return !at_a().empty() && !at_b().empty(); }));
    while (a.step() || b.step()) {
    }
    at_a().clear();
    at_b().clear();
  }

  void write_one_byte() {
    const ByteString byte = pattern(1);
    const ConstBytes piece = byte;
    ASSERT_EQ(must(a.stream_to(b.card()).write({&piece, 1})), 1);
  }

  // Returns how much the stream took before it refused.
  std::size_t fill_stream() {
    const ByteString block = pattern(64 * kKiB);
    const ConstBytes piece = block;
    std::size_t total = 0;
    while (const std::size_t taken = must(a.stream_to(b.card()).write({&piece, 1}))) total += taken;
    return total;
  }

  void expect_echo(const Remote& remote, const ByteString& sent) {
    ByteString& echoed = a.received[remote.card().id];
    echoed.clear();
    a.send(remote.card(), sent);
    ASSERT_TRUE(run_until({&a}, [&] { return echoed.size() >= sent.size(); }));
    ASSERT_TRUE(echoed == sent);
  }

  void start(Remote& remote) {
    ASSERT_TRUE(a.transport().probe(remote.card().contact()).ok());
    remote.start();
  }

  ByteString& at_a() { return a.received[b.id()]; }
  ByteString& at_b() { return b.received[a.id()]; }

  Station a{GetParam()};
  Station b{GetParam()};
};

bool ends_by_itself(const Sleep& sleep) { return sleep.limit || becomes_readable(sleep.fd, 10s); }

TEST_P(Messages, EverySmallSizeArrivesFromEveryOffsetAndCut) {
  shake_hands();
  const ByteString source = pattern(256);
  for (std::size_t size = 1; size <= 130; ++size) {
    for (std::size_t offset = 0; offset < 16; ++offset) {
      const ConstBytes sent = ConstBytes(source).subspan(offset, size);
      const std::size_t cut = offset * size / 15;
      const std::array pieces{sent.first(cut), ConstBytes(), sent.subspan(cut)};
      ASSERT_EQ(must(a.stream_to(b.card()).write(pieces)), size);
      ASSERT_TRUE(run_until({&b}, [&] { return at_b().size() >= size; }));
      ASSERT_EQ(std::exchange(at_b(), {}), ByteString(sent.begin(), sent.end())) << offset;
    }
  }
}

TEST_P(Messages, NothingToWriteSendsNothing) {
  shake_hands();
  const std::array<ConstBytes, 2> empty{};
  EXPECT_EQ(must(a.stream_to(b.card()).write({})), 0);
  EXPECT_EQ(must(a.stream_to(b.card()).write(empty)), 0);
  EXPECT_FALSE(b.step());
}

TEST_P(Messages, ManyPiecesGoAsAPrefix) {
  shake_hands();
  const ByteString source = pattern(3000);
  std::vector<ConstBytes> pieces;
  for (const std::byte& byte : source) pieces.emplace_back(&byte, 1);
  ASSERT_TRUE(run_until({&a, &b}, [&] {
    const std::size_t taken = must(a.stream_to(b.card()).write(pieces));
    pieces.erase(pieces.begin(), pieces.begin() + static_cast<std::ptrdiff_t>(taken));
    return at_b().size() >= source.size();
  }));
  EXPECT_EQ(at_b(), source);
}

TEST_P(Messages, BulkCrossesBothWaysAndFillsAMisalignedLandingZone) {
  const ByteString sent = pattern(6 * kMiB + 5);
  constexpr std::size_t kTrailer = 100;
  ByteString window(sent.size());
  b.zone = Bytes(window).subspan(3, sent.size() - kTrailer);
  a.send(b.card(), sent);
  b.send(a.card(), sent);
  ASSERT_TRUE(run_until({&a, &b},
                        [&] { return at_a().size() >= sent.size() && at_b().size() >= kTrailer; }));

  EXPECT_TRUE(at_a() == sent);
  EXPECT_EQ(at_b(), ByteString(sent.end() - kTrailer, sent.end()));
  ByteString expected(sent.size());
  std::copy(sent.begin(), sent.end() - kTrailer, expected.begin() + 3);
  EXPECT_TRUE(window == expected);
  EXPECT_EQ(b.landed_bytes > sent.size() / 2, GetParam() == TransportId::tcp);
}

TEST_P(Messages, SendersInOtherProcessesEachKeepTheirOrder) {
  const ByteString sent = pattern(kMiB);
  const auto send_in_odd_sizes = [&](Station& own) {
    for (ConstBytes rest = sent; !rest.empty();) {
      const std::size_t size = std::min(rest.size(), 1 + rest.size() * 7919 % 301);
      own.send(a.card(), rest.first(size));
      rest = rest.subspan(size);
      if (!run_until({&own}, [&] { return own.all_sent(); })) return;
    }
    own.finish();
  };
  std::list<Remote> senders;
  for (int i = 0; i < 3; ++i) senders.emplace_back(GetParam(), send_in_odd_sizes);
  for (Remote& sender : senders) start(sender);
  for (Remote& sender : senders) {
    const ByteString& got = a.received[sender.card().id];
    ASSERT_TRUE(run_until({&a}, [&] { return got.size() >= sent.size(); }));
    EXPECT_TRUE(got == sent);
  }
}

TEST_P(Messages, IdleSleepHasNoLimitAndEndsWhenBytesArrive) {
  shake_hands();
  for (int round = 0; round < 3; ++round) {
    const Sleep sleep = b.transport().prepare_to_sleep();
    EXPECT_FALSE(sleep.limit);
    EXPECT_FALSE(becomes_readable(sleep.fd, 0ms));
    write_one_byte();
    EXPECT_TRUE(becomes_readable(sleep.fd, 10s));
    b.transport().woke();
    EXPECT_TRUE(b.step());
  }
}

TEST_P(Messages, BytesThatCameFirstPreventSleep) {
  shake_hands();
  write_one_byte();
  EXPECT_TRUE(ends_by_itself(b.transport().prepare_to_sleep()));
}

TEST_P(Messages, ASleeperStillWakesAfterAnotherHasWoken) {
  shake_hands();
  const Sleep agent = b.transport().prepare_to_sleep();
  b.transport().prepare_to_sleep();
  write_one_byte();
  b.transport().woke();
  ASSERT_TRUE(becomes_readable(agent.fd, 10s));
  b.transport().woke();
  ASSERT_TRUE(b.step());

  const Sleep again = b.transport().prepare_to_sleep();
  b.transport().prepare_to_sleep();
  b.transport().woke();
  EXPECT_FALSE(becomes_readable(again.fd, 0ms));
  write_one_byte();
  EXPECT_TRUE(becomes_readable(again.fd, 10s));
}

TEST_P(Messages, AFullStreamRefusesAndItsSleepersLearnOfRoom) {
  shake_hands();
  const Sleep before = a.transport().prepare_to_sleep();
  const std::size_t taken = fill_stream();
  const Sleep after = a.transport().prepare_to_sleep();
  ASSERT_TRUE(run_until({&b}, [&] { return at_b().size() >= taken; }));
  EXPECT_EQ(at_b().size(), taken);
  EXPECT_TRUE(ends_by_itself(before));
  EXPECT_TRUE(ends_by_itself(after));
  write_one_byte();
}

TEST_P(Messages, NoWakeUpIsLostInManyRoundTrips) {
  Remote remote(GetParam(), echo_to(a.card()));
  start(remote);
  for (unsigned round = 0; round < 2000 && !HasFailure(); ++round) {
    expect_echo(remote, pattern(1 + round % 97, round));
  }
}

TEST_P(Messages, AProfilersSignalsDisturbNothing) {
  Remote remote(GetParam(), [&](Station& own) {
    struct sigaction action {};  // Without SA_RESTART.
    action.sa_handler = [](int) {};
    const itimerval often{{0, 200}, {0, 200}};
    if (::sigaction(SIGALRM, &action, nullptr) != 0) return;
    if (::setitimer(ITIMER_REAL, &often, nullptr) == 0) echo_to(a.card())(own);
  });
  start(remote);
  expect_echo(remote, pattern(2 * kMiB));
}

TEST_P(Messages, AllThatAPeerSentOutlivesItsExit) {
  const ByteString sent = pattern(3 * kMiB);
  Remote remote(GetParam(), [&](Station& own) {
    own.send(a.card(), sent);
    own.finish();
  });
  start(remote);
  // Input that the peer never reads makes its exit a reset.
  ASSERT_TRUE(run_until({&a}, [&] {
    a.send(remote.card(), pattern(1));
    return a.sees_end_of(remote.card());
  }));
  while (a.step()) {
  }
  EXPECT_TRUE(a.received[remote.card().id] == sent);
  EXPECT_EQ(remote.wait(), 0);
}

TEST_P(Messages, AKilledPeerIsSeenThoughItsChildLives) {
  std::array<int, 2> ends{};
  ASSERT_EQ(::pipe(ends.data()), 0);
  const Descriptor read_end(ends[0]);
  const Descriptor write_end(ends[1]);
  Remote remote(GetParam(), [&](Station& own) {
    if (!run_until({&own}, [&] { return !own.received.empty(); })) return;
    if (::fork() == 0) {  // As an exit handler might; then lives until the test ends.
      ::close(write_end.get());
      own.transport().finish();
      becomes_readable(read_end.get(), 60s);
      return;
    }
    echo_to(a.card())(own);
  });
  start(remote);
  expect_echo(remote, pattern(100));
  expect_echo(remote, pattern(100));
  EXPECT_FALSE(a.sees_end_of(remote.card()));

  remote.kill();
  ASSERT_TRUE(run_until({&a}, [&] { return a.sees_end_of(remote.card()); }));
  EXPECT_NE(a.transport().liveness(remote.card().contact()), Transport::Liveness::finished);
}

TEST_P(Messages, AStoppedPeerIsNotDead) {
  Station hasty(GetParam(), {.timeout = 50ms});
  Remote remote(GetParam(), echo_to(hasty.card()));
  ASSERT_TRUE(hasty.transport().probe(remote.card().contact()).ok());
  remote.start();
  remote.stop();
  const ByteString sent = pattern(kMiB);
  hasty.send(remote.card(), sent);
  run_for({&hasty}, 200ms);
  EXPECT_FALSE(hasty.sees_end_of(remote.card()));

  remote.resume();
  const ByteString& echoed = hasty.received[remote.card().id];
  ASSERT_TRUE(run_until({&hasty}, [&] { return echoed.size() >= sent.size(); }));
  EXPECT_TRUE(echoed == sent);
}

TEST_P(Messages, EveryTruncatedEntryIsRefused) {
  Card card = b.card();
  while (!card.entry.empty()) {
    card.entry.pop_back();
    EXPECT_EQ(a.transport().probe(card.contact()).code(), Code::protocol);
    EXPECT_FALSE(a.transport().connect(card.contact()).ok());
  }
}

TEST_P(Messages, NoDescriptorOutlivesTheTransport) {
  const std::size_t before = open_descriptors();
  {
    Station one(GetParam());
    Station other(GetParam());
    one.send(other.card(), pattern(1));
    ASSERT_TRUE(run_until({&one, &other}, [&] { return !other.received.empty(); }));
  }
  EXPECT_EQ(open_descriptors(), before);
}

INSTANTIATE_TEST_SUITE_P(Each, Messages, testing::Values(TransportId::shm, TransportId::tcp),
                         [](const auto& test) { return std::string(name_of(test.param)); });

TEST(Self, ServesOnlyItsOwnProcess) {
  Station self(TransportId::self);
  const Station other(TransportId::self);
  EXPECT_TRUE(self.transport().abilities().map);
  EXPECT_TRUE(self.transport().probe(self.card().contact()).ok());
  EXPECT_EQ(self.transport().probe(other.card().contact()).code(), Code::unreachable);
  EXPECT_FALSE(self.transport().connect(self.card().contact()).ok());
}

}  // namespace
}  // namespace plumb::core
