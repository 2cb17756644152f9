// A team of many engines in this process, joined by queues.

#include <gtest/gtest.h>

#include <deque>
#include <map>
#include <set>

#include "lone_target.hpp"
#include "window/dispatcher.hpp"

namespace plumb::core {
namespace {

struct Network {
  struct Packet {
    ProcessId from;
    ByteString bytes;
  };
  std::map<ProcessId, std::deque<Packet>> queues;
  std::set<ProcessId> dead;
};

class QueueTransport final : public Transport {
 public:
  QueueTransport(Network& network, ProcessId self) : network_(network), self_(self) {}

  Abilities abilities() const override { return {.message = true}; }
  Result<ByteString> address(Scope /*scope*/) override { return ByteString(); }
  Status probe(const Contact& /*peer*/) override { return {}; }
  Result<std::unique_ptr<Stream>> connect(const Contact& peer) override {
    if (network_.dead.contains(peer.process)) return fail(Code::peer_failed, "it has ended");
    return std::make_unique<Sender>(self_, network_.queues[peer.process]);
  }
  bool poll(Receiver& receiver) override {
    const auto packets = std::exchange(network_.queues[self_], {});
    for (const Network::Packet& packet : packets) receiver.receive(packet.from, packet.bytes);
    return !packets.empty();
  }

 private:
  struct Sender final : Stream {
    Sender(ProcessId self, std::deque<Network::Packet>& to) : from(self), queue(to) {}
    Result<std::size_t> write(std::span<const ConstBytes> pieces) override {
      queue.push_back({from, {pieces.front().begin(), pieces.front().end()}});
      return pieces.front().size();
    }
    ProcessId from;
    std::deque<Network::Packet>& queue;
  };

  Network& network_;
  ProcessId self_;
};

class NoticeTreeTest : public testing::Test {
 protected:
  static constexpr int kRanks = 200;
  static constexpr int kFinder = 77;
  static constexpr int kFailed = 130;

  struct Member {
    Engine engine;
    Responder responder{engine};
    Sessions sessions{engine};
    KeyDirectory keys{engine};
    Dispatcher dispatcher{engine, responder, sessions, keys};
    std::shared_ptr<const Roster> roster;
  };

  NoticeTreeTest() {
    for (const Member& member : members_) processes_.push_back(member.engine.id());
    for (Member& member : members_) {
      member.engine.install(TransportId::tcp,
                            std::make_unique<QueueTransport>(network_, member.engine.id()));
      member.roster = roster_of(member.engine, processes_);
    }
  }

  Peer& failed_at(int rank) { return members_[rank].engine.peer(processes_[kFailed]); }
  NoticeTree& tree() { return members_[kFinder].engine.notice_tree(); }
  void kill(int rank) {
    network_.dead.insert(processes_[rank]);
    silent_.insert(rank);
  }
  void find_failure() {
    kill(kFailed);
    members_[kFinder].engine.note_failure(failed_at(kFinder));
    tree().start(members_[kFinder].roster, failed_at(kFinder));
    settle();
  }
  void settle() {
    for (bool worked = true; std::exchange(worked, false);) {
      for (int rank = 0; rank < kRanks; ++rank) {
        if (!silent_.contains(rank)) worked |= members_[rank].engine.poll();
      }
    }
  }
  // Of the ranks that run.
  int ranks_without(bool Peer::*knowledge) {
    int count = 0;
    for (int rank = 0; rank < kRanks; ++rank) {
      count += rank != kFinder && !silent_.contains(rank) && !(failed_at(rank).*knowledge) ? 1 : 0;
    }
    return count;
  }

  Network network_;
  std::vector<Member> members_ = std::vector<Member>(kRanks);
  std::vector<ProcessId> processes_;
  std::set<int> silent_;
};

TEST_F(NoticeTreeTest, ReachesEveryRankAndNoneTalksToMany) {
  find_failure();
  EXPECT_TRUE(tree().has_answers_about(failed_at(kFinder)));
  EXPECT_EQ(ranks_without(&Peer::failed), 0);
  tree().team_knows(failed_at(kFinder));
  settle();
  EXPECT_EQ(ranks_without(&Peer::team_knows_of_failure), 0);
  for (Member& member : members_) {
    // Its heads, its parent and the rank that has failed.
    EXPECT_LE(member.engine.peers_in_touch().size(), NoticeTree::kFanOut + 2U);
  }
}

TEST_F(NoticeTreeTest, ReplacesHeadsThatHaveEnded) {
  for (const int rank : {0, 1, 2, 25, 26, 50, 54, 199}) kill(rank);
  find_failure();
  EXPECT_TRUE(tree().has_answers_about(failed_at(kFinder)));
  EXPECT_EQ(ranks_without(&Peer::failed), 0);
}

TEST_F(NoticeTreeTest, GoesRoundAHeadThatIsStopped) {
  silent_.insert(25);
  find_failure();
  EXPECT_FALSE(tree().has_answers_about(failed_at(kFinder)));
  EXPECT_GT(ranks_without(&Peer::failed), 0);
  tree().bypass_silent_heads(failed_at(kFinder));
  settle();
  EXPECT_EQ(ranks_without(&Peer::failed), 0);
}

}  // namespace
}  // namespace plumb::core
