// The plugins ofi and ucx, with no core above them.

#include <gmock/gmock.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "tests/transports/station.hpp"
#include "transports/fabric/channel.hpp"

namespace plumb::core {
namespace {

using namespace std::chrono_literals;

class Fabrics : public testing::TestWithParam<TransportId> {
 protected:
  // No thread of a library survives fork(), so children are made before this process's stations.
  Remote forked(const Remote::Body& body) { return {GetParam(), body}; }

  static void serve_for_ever(Station& own) {
    while (true) run_for({&own}, 1s);
  }

  static void copy(Station& origin, Station& target, RemoteMemory& memory, Direction direction,
                   std::span<const CopyPiece> pieces) {
    ASSERT_TRUE(run_until({&origin, &target}, [&] {
      pieces = pieces.subspan(must(memory.start(direction, pieces)));
      return pieces.empty() && must(memory.settle());
    }));
  }
};

TEST_P(Fabrics, BulkCrossesBothWaysInOrder) {
  Station a(GetParam());
  Station b(GetParam());
  const ByteString sent = pattern(3 * kMiB + 5);
  a.send(b.card(), sent);
  b.send(a.card(), sent);
  ASSERT_TRUE(run_until({&a, &b}, [&] {
    return a.received[b.id()].size() + b.received[a.id()].size() >= 2 * sent.size();
  }));
  EXPECT_TRUE(a.received[b.id()] == sent);
  EXPECT_TRUE(b.received[a.id()] == sent);
}

TEST_P(Fabrics, ATargetThatDoesNotPollCausesBackPressure) {
  Station a(GetParam());
  Station b(GetParam());
  a.send(b.card(), pattern(1));
  ASSERT_TRUE(run_until({&a, &b}, [&] { return !b.received.empty(); }));

  const ByteString block = pattern(kMiB);
  const ConstBytes piece = block;
  std::size_t taken = 0;
  for (int i = 0; i < 100; ++i) {
    taken += must(a.stream_to(b.card()).write({&piece, 1}));
    a.step();
  }
  EXPECT_LE(taken, fabric::Channel::kCredit * fabric::kPacketBytes);
  EXPECT_TRUE(run_until({&a, &b}, [&] { return b.received[a.id()].size() == 1 + taken; }));
}

TEST_P(Fabrics, MoreCopiesThanTheQueueHoldsAreVisibleOnceSettled) {
  Station a(GetParam());
  Station b(GetParam());
  constexpr std::size_t kPieces = 3 * fabric::kMaxOperations;
  constexpr std::size_t kPieceBytes = 37;
  ByteString source = pattern(kPieces * kPieceBytes);
  ByteString window(source.size() + 3);
  ByteString result(source.size());
  const auto registration = must(b.transport().register_memory(Bytes(window).subspan(1)));
  const auto memory = must(a.transport().open_remote(b.card().contact(), registration->key()));

  const auto pieces_of = [&](ByteString& local) {
    std::vector<CopyPiece> pieces;
    for (std::size_t at = 0; at < local.size(); at += kPieceBytes) {
      pieces.push_back({&local[at], address_of(&window[3 + at]), kPieceBytes});
    }
    return pieces;
  };
  copy(a, b, *memory, Direction::put, pieces_of(source));
  EXPECT_TRUE(std::equal(source.begin(), source.end(), window.begin() + 3));
  copy(a, b, *memory, Direction::get, pieces_of(result));
  EXPECT_TRUE(result == source);
}

TEST_P(Fabrics, AllThatAPeerSentOutlivesItsExit) {
  const ByteString sent = pattern(2 * kMiB);
  Station a(GetParam());
  {
    Station b(GetParam());
    b.send(a.card(), sent);
    ASSERT_TRUE(run_until({&a, &b}, [&] { return b.all_sent() && b.transport().finish(); }));
  }
  ASSERT_TRUE(run_until({&a}, [&] { return !a.losses.empty(); }));
  EXPECT_TRUE(a.received.begin()->second == sent);
  EXPECT_THAT(a.losses.begin()->second.message(), testing::HasSubstr("finalized"));
}

TEST_P(Fabrics, AStoppedPeerIsNotDeadButAKilledOneIs) {
  Remote remote = forked(serve_for_ever);
  Station hasty(GetParam(), {.timeout = 50ms});
  remote.start();
  remote.stop();
  hasty.send(remote.card(), pattern(kMiB));
  EXPECT_FALSE(hasty.sees_end_of(remote.card()));
  run_for({&hasty}, 200ms);
  EXPECT_FALSE(hasty.sees_end_of(remote.card()));

  remote.resume();
  ASSERT_TRUE(run_until({&hasty}, [&] { return hasty.all_sent(); }));
  remote.kill();
  EXPECT_TRUE(run_until({&hasty}, [&] { return hasty.sees_end_of(remote.card()); }));
  hasty.finish();
}

TEST_P(Fabrics, EveryTruncatedEntryIsRefused) {
  Station a(GetParam());
  Card card = a.card();
  while (!card.entry.empty()) {
    card.entry.pop_back();
    EXPECT_EQ(a.transport().probe(card.contact()).code(), Code::protocol);
    EXPECT_FALSE(a.transport().connect(card.contact()).ok());
  }
}

// The local addresses, in the kernel's hexadecimal, of this process's listening TCP sockets.
std::vector<std::string> listening_addresses() {
  std::vector<std::string> found;
  for (const char* table : {"/proc/self/net/tcp", "/proc/self/net/tcp6"}) {
    std::ifstream rows(table);
    for (std::string row; std::getline(rows, row);) {
      std::array<std::string, 10> field;
      std::istringstream fields(row);
      for (std::string& each : field) fields >> each;
      if (field[3] != "0A") continue;
      for (const auto& fd : std::filesystem::directory_iterator("/proc/self/fd")) {
        std::error_code closed;
        if (std::filesystem::read_symlink(fd, closed) != "socket:[" + field[9] + "]") continue;
        found.push_back(field[1].substr(0, field[1].find(':')));
      }
    }
  }
  return found;
}

// CTest runs this one without the variables that keep the libraries on loopback. It sends nothing.
TEST_P(Fabrics, WithinANodeOnlyLoopbackListens) {
  Station a(GetParam());
  EXPECT_THAT(listening_addresses(),
              testing::AllOf(
                  testing::SizeIs(testing::Ge(2)),
                  testing::Each(testing::AnyOf("0100007F", "00000000000000000000000001000000"))));
  EXPECT_THAT(a.transport().address(Scope::network).status().message(),
              testing::HasSubstr("listens on loopback"));
}

TEST_P(Fabrics, LoadingLeavesNoHandlerAndNoVariable) {
  const Station a(GetParam());
  for (const int signal : {SIGHUP, SIGINT, SIGILL, SIGTERM, SIGABRT}) {
    struct sigaction action {};
    ASSERT_EQ(::sigaction(signal, nullptr, &action), 0);
    EXPECT_THAT(action.sa_handler, testing::AnyOf(SIG_DFL, SIG_IGN)) << signal;
  }
  for (const char* variable : {"UCX_MEM_EVENTS", "IPATH_NO_BACKTRACE", "FI_MR_CACHE_MONITOR"}) {
    EXPECT_EQ(std::getenv(variable), nullptr);
  }
}

INSTANTIATE_TEST_SUITE_P(Each, Fabrics, testing::Values(TransportId::ofi, TransportId::ucx),
                         [](const auto& test) { return std::string(name_of(test.param)); });

}  // namespace
}  // namespace plumb::core
