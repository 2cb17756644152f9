#include "window/sync/passive_sync.hpp"

#include <future>

#include "two_ranks.hpp"

namespace plumb::core {
namespace {

class PassiveSyncTest : public TwoRanks {
 protected:
  LockState state(int rank = kTarget) { return targets_.words(rank).lock_state.load(); }
  LockWord& target_lock() const { return target_.served.control->lock; }
  Result<bool> admit(Bytes source) {
    EngineLock lock = here_.engine.lock();
    return passive_.admit(kTarget, access_of(Verb::put, 0, source), lock);
  }
  Status take_deferred() {
    EngineLock lock = here_.engine.lock();
    return passive_.prepare_flush(kTarget, lock);
  }

  ByteString cell_ = ByteString(8, std::byte{9});
  PassiveSync::Deferring deferring_;
  PassiveSync passive_{team_, block_, targets_, local_, epochs_, routes_, completion_, deferring_};
};

TEST_F(PassiveSyncTest, TheTargetKnowsWhoHoldsItsLock) {
  ASSERT_TRUE(passive_.lock(LockKind::exclusive, kTarget, {}, false).ok());
  EXPECT_EQ(state(), LockState::exclusive);
  EXPECT_TRUE(target_lock().is_held(true));
  EXPECT_EQ(target_.served.locks.holders().size(), 1U);
  EXPECT_EQ(passive_.lock(LockKind::shared, kTarget, {}, false).code(), Code::sync);

  ASSERT_TRUE(passive_.unlock(kTarget).ok());
  EXPECT_EQ(state(), LockState::none);
  there_.engine.poll();
  EXPECT_FALSE(target_lock().is_held(true));
  EXPECT_TRUE(target_.served.locks.holders().empty());
  EXPECT_EQ(passive_.unlock(kTarget).code(), Code::sync);
}

TEST_F(PassiveSyncTest, AWaiterSendsNothingUntilItIsTold) {
  ASSERT_EQ(target_lock().try_acquire({.exclusive = true}), LockWord::Verdict::granted);
  const std::uint64_t before = Counters::total(Event::messages);
  auto locked = std::async(std::launch::async,
                           [this] { return passive_.lock(LockKind::shared, kTarget, {}, false); });
  EXPECT_EQ(locked.wait_for(std::chrono::milliseconds(50)), std::future_status::timeout);
  target_lock().release(true);
  EXPECT_TRUE(locked.get().ok());
  EXPECT_TRUE(target_lock().is_held(false));
  // The request, its refusal and the grant; and on a slow machine a look at the holders.
  EXPECT_LE(Counters::total(Event::messages) - before, 5U);
}

TEST_F(PassiveSyncTest, AGrantThatNobodyAwaitsIsGivenBack) {
  ASSERT_EQ(target_lock().try_acquire({}), LockWord::Verdict::granted);
  const EngineLock lock = here_.engine.lock();
  routes_.ask(kTarget, {.kind = MessageKind::lock, .flags = kExclusive});
  here_.engine.poll();
  target_lock().release(false);
  there_.engine.poll();
  EXPECT_TRUE(target_lock().is_held(true));
  here_.engine.poll();
  there_.engine.poll();
  EXPECT_FALSE(target_lock().is_held(true));
}

TEST_F(PassiveSyncTest, AnUnlockWaitsForItsTargetOnlyToCompleteOperations) {
  ASSERT_TRUE(passive_.lock(LockKind::exclusive, kTarget, {}, false).ok());
  ASSERT_TRUE(carry(Verb::put, 0, cell_).ok());
  ASSERT_TRUE(passive_.unlock(kTarget).ok());
  EXPECT_EQ(memory_[0], std::byte{9});

  ASSERT_TRUE(passive_.lock(LockKind::exclusive, kTarget, {}, false).ok());
  ASSERT_TRUE(carry(Verb::put, 0, cell_).ok());
  ASSERT_TRUE(flush().ok());
  target_is_held_ = true;
  ASSERT_TRUE(passive_.unlock(kTarget).ok());
  there_.engine.poll();
  EXPECT_FALSE(target_lock().is_held(true));
}

TEST_F(PassiveSyncTest, AMappedLockShowsInTheBlock) {
  ASSERT_TRUE(passive_.lock(LockKind::shared, kOrigin, {}, true).ok());
  EXPECT_EQ(block_.holders_of(kOrigin), std::vector{kOrigin});
  ASSERT_TRUE(passive_.unlock(kOrigin).ok());
  EXPECT_TRUE(block_.holders_of(kOrigin).empty());
}

TEST_F(PassiveSyncTest, ADeferredEpochIsOneRecord) {
  const std::uint64_t before = Counters::total(Event::messages);
  ASSERT_TRUE(passive_.lock(LockKind::exclusive, kTarget, {}, true).ok());
  EXPECT_EQ(state(), LockState::deferred);
  EXPECT_FALSE(completion_.is_idle());
  EXPECT_TRUE(*admit(cell_));
  cell_[0] = {};
  ASSERT_TRUE(passive_.unlock(kTarget).ok());
  EXPECT_EQ(Counters::total(Event::messages) - before, 2U);  // With its answer.
  EXPECT_EQ(memory_[0], std::byte{9});
  EXPECT_FALSE(target_lock().is_held(true));
  EXPECT_TRUE(completion_.is_idle());
}

TEST_F(PassiveSyncTest, ASecondOperationOrTheNextLockTakesADeferredLock) {
  ASSERT_TRUE(passive_.lock(LockKind::exclusive, kTarget, {}, true).ok());
  EXPECT_TRUE(*admit(cell_));
  EXPECT_FALSE(*admit(cell_));
  EXPECT_EQ(state(), LockState::exclusive);
  ASSERT_TRUE(passive_.unlock(kTarget).ok());

  ASSERT_TRUE(passive_.lock(LockKind::shared, kTarget, {}, true).ok());
  ASSERT_TRUE(passive_.lock(LockKind::shared, kOrigin, {}, true).ok());
  EXPECT_TRUE(target_lock().is_held(false));
}

TEST_F(PassiveSyncTest, EveryThreadThatWaitsForADeferredLockGetsThePeersError) {
  ASSERT_TRUE(passive_.lock(LockKind::exclusive, kTarget, {}, true).ok());
  target_is_held_ = true;
  auto first = std::async(std::launch::async, [this] { return take_deferred(); });
  while (state() != LockState::acquiring) std::this_thread::yield();
  auto second = std::async(std::launch::async, [this] { return take_deferred(); });
  EXPECT_EQ(second.wait_for(std::chrono::milliseconds(50)), std::future_status::timeout);
  lose_target();
  EXPECT_EQ(first.get().code(), Code::peer_failed);
  // On a machine so slow that it has only now begun, its flush has the error.
  Status late = second.get();
  late.keep_first(flush());
  EXPECT_EQ(late.code(), Code::peer_failed);
  EXPECT_EQ(passive_.unlock(kTarget).code(), Code::peer_failed);
  EXPECT_FALSE(epochs_.is_passive());
}

TEST_F(PassiveSyncTest, LockAllTakesAnUnmappedLockAtItsFirstUse) {
  ASSERT_TRUE(passive_.lock_all({}).ok());
  EXPECT_EQ(state(kOrigin), LockState::shared);
  EXPECT_FALSE(target_lock().is_held(false));
  EXPECT_FALSE(*admit(cell_));
  EXPECT_TRUE(target_lock().is_held(false));
  ASSERT_TRUE(passive_.unlock_all().ok());
  there_.engine.poll();
  EXPECT_FALSE(target_lock().is_held(false));
  EXPECT_FALSE(block_.control(0).lock.is_held(false));
  EXPECT_EQ(state(), LockState::none);
}

TEST_F(PassiveSyncTest, NoCheckTakesNothing) {
  ASSERT_TRUE(passive_.lock(LockKind::exclusive, kTarget, {.no_check = true}, false).ok());
  EXPECT_FALSE(*admit(cell_));
  ASSERT_TRUE(passive_.unlock(kTarget).ok());
  EXPECT_EQ(team_.peer(kTarget).bytes_drained, 0U);
}

TEST_F(PassiveSyncTest, AFailedLockOpensNoEpoch) {
  lose_target();
  EXPECT_EQ(passive_.lock(LockKind::shared, kTarget, {}, true).code(), Code::peer_failed);
  EXPECT_EQ(state(), LockState::none);
  EXPECT_TRUE(epochs_.check_none("the test", Violation::overlapping_epochs).ok());
}

}  // namespace
}  // namespace plumb::core
