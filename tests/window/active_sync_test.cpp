#include "window/sync/active_sync.hpp"

#include "two_ranks.hpp"

namespace plumb::core {
namespace {

class ActiveSyncTest : public TwoRanks {
 protected:
  static constexpr std::array kTargets{kTarget};

  Poller poller_{team_};
  ActiveSync active_{team_, block_, targets_, local_, epochs_, routes_, completion_, poller_};
};

TEST_F(ActiveSyncTest, CompleteFollowsThePutsWithNoRoundTrip) {
  targets_.words(kTarget).posts.increment();
  target_is_held_ = true;
  ASSERT_TRUE(active_.start(kTargets, {}).ok());
  ByteString cell(8, std::byte{4});
  ASSERT_TRUE(carry(Verb::put, 0, cell).ok());
  ASSERT_TRUE(active_.complete(false).ok());
  EXPECT_TRUE(completion_.is_idle());
  EXPECT_EQ(active_.complete(false).code(), Code::sync);

  there_.engine.poll();
  EXPECT_EQ(memory_[0], std::byte{4});
  EXPECT_EQ((*target_.served.words)[kOrigin].completions.word.load(), 1U);
}

TEST_F(ActiveSyncTest, AnExposureEndsWithTheLastCompletion) {
  EXPECT_EQ(active_.test().status().code(), Code::sync);
  ASSERT_TRUE(active_.post(kTargets, {}).ok());
  EXPECT_EQ(active_.post(kTargets, {}).code(), Code::sync);
  EXPECT_FALSE(*active_.test());
  EXPECT_EQ((*target_.served.words)[kOrigin].posts.word.load(), 1U);
  targets_.words(kTarget).completions.increment();
  EXPECT_TRUE(*active_.test());
  EXPECT_FALSE(epochs_.is_exposed());
}

TEST_F(ActiveSyncTest, PollingFailsForGoodOnceARankHas) {
  ASSERT_TRUE(active_.post(kTargets, {}).ok());
  EXPECT_TRUE(poller_.poll().ok());
  lose_target();
  EXPECT_EQ(active_.test().status().code(), Code::peer_failed);
  for (int call = 0; call < 3; ++call) {
    EXPECT_EQ(poller_.poll().code(), Code::peer_failed);
    EXPECT_FALSE(Poller::may_skip());
  }
}

TEST_F(ActiveSyncTest, RefusesABadGroup) {
  EXPECT_EQ(active_.start(std::array{0, 2}, {}).code(), Code::rank);
  EXPECT_EQ(active_.post(std::array{1, 0, 1}, {}).code(), Code::rank);
  EXPECT_TRUE(epochs_.check_none("the test", Violation::overlapping_epochs).ok());
}

}  // namespace
}  // namespace plumb::core
