#include "window/target/lock_queue.hpp"

#include <gmock/gmock.h>

#include <thread>

namespace plumb::core {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

class LockQueueTest : public testing::Test {
 protected:
  // Returns whether it has the lock at once.
  bool ask(int origin, bool exclusive) {
    if (queue_.try_acquire(word_, origins_.at(origin), exclusive) == LockWord::Verdict::granted) {
      return true;
    }
    queue_.enqueue(origins_.at(origin), exclusive);
    return false;
  }
  std::vector<std::ptrdiff_t> grants() {
    std::vector<std::ptrdiff_t> granted;
    while (const auto next = queue_.grant_next(word_)) {
      granted.push_back(next->origin - origins_.data());
    }
    return granted;
  }
  std::vector<std::ptrdiff_t> release(int origin, bool exclusive) {
    queue_.release(word_, origins_.at(origin), exclusive);
    return grants();
  }
  // Whether a reader on the node gets in. It leaves again.
  bool admits_a_reader() {
    const bool granted = word_.try_acquire({}) == LockWord::Verdict::granted;
    if (granted) word_.release(false);
    return granted;
  }

  std::array<Peer, 6> origins_;
  LockWord word_;
  LockQueue queue_;
};

TEST_F(LockQueueTest, ServesInTheOrderOfArrivalAndReadersTogether) {
  ASSERT_TRUE(ask(0, true));
  for (const int origin : {1, 2, 3, 4, 5}) EXPECT_FALSE(ask(origin, origin % 2 == 1));
  EXPECT_FALSE(queue_.next_look(word_));
  EXPECT_THAT(release(0, true), ElementsAre(1));
  EXPECT_THAT(release(1, true), ElementsAre(2, 4));
  EXPECT_THAT(release(2, false), IsEmpty());
  EXPECT_THAT(release(4, false), ElementsAre(3));
  EXPECT_THAT(release(3, true), ElementsAre(5));
  EXPECT_FALSE(queue_.has_waiters());
}

TEST_F(LockQueueTest, ANewWriterDoesNotPassThoseThatWait) {
  ASSERT_EQ(word_.try_acquire({.exclusive = true}), LockWord::Verdict::granted);
  EXPECT_FALSE(ask(0, true));
  EXPECT_TRUE(queue_.next_look(word_));  // Nobody will announce the release.
  word_.release(true);
  EXPECT_FALSE(ask(1, true));
  EXPECT_THAT(grants(), ElementsAre(0));
}

TEST_F(LockQueueTest, SkipsAWaiterThatHasEnded) {
  ASSERT_TRUE(ask(0, true));
  for (const int origin : {1, 2}) EXPECT_FALSE(ask(origin, true));
  origins_[1].gone = fail(Code::peer_failed, "the test says so");
  EXPECT_THAT(release(0, true), ElementsAre(2));
}

TEST_F(LockQueueTest, LeavesTheTurnToANeighbourThatHasClosedTheGates) {
  const LockWord::Attempt neighbour{true, true, std::chrono::hours(1)};
  ASSERT_TRUE(ask(0, true));
  EXPECT_FALSE(ask(1, true));
  EXPECT_EQ(word_.try_acquire(neighbour), LockWord::Verdict::held);
  EXPECT_THAT(release(0, true), IsEmpty());
  EXPECT_EQ(word_.try_acquire(neighbour), LockWord::Verdict::granted);
  word_.release(true);
  EXPECT_THAT(grants(), ElementsAre(1));
}

// Each loop ends only if the gate does move.
TEST_F(LockQueueTest, AWriterHoldsReadersBackOnlyInSpells) {
  ASSERT_TRUE(ask(0, false));
  EXPECT_FALSE(ask(1, true));
  for (const bool open : {false, true, false, true}) {
    while (admits_a_reader() != open) {
      ASSERT_THAT(grants(), IsEmpty());
      std::this_thread::yield();
    }
  }
  EXPECT_THAT(release(0, false), ElementsAre(1));
}

}  // namespace
}  // namespace plumb::core
