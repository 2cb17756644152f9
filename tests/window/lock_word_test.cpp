#include "window/shared/lock_word.hpp"

#include <gtest/gtest.h>

namespace plumb::core {
namespace {

using Outcome = LockWord::Verdict;

TEST(LockWord, AWaitingWriterHoldsNewcomersBackUntilItsTurn) {
  const LockWord::Attempt writer{true, true, std::chrono::hours(1)};
  LockWord lock;
  ASSERT_EQ(lock.try_acquire({}), Outcome::granted);
  ASSERT_EQ(lock.try_acquire({}), Outcome::granted);
  EXPECT_EQ(lock.try_acquire(writer), Outcome::held);
  lock.release(false);
  lock.release(false);
  EXPECT_EQ(lock.try_acquire({}), Outcome::gated);
  EXPECT_EQ(lock.try_acquire({.exclusive = true}), Outcome::gated);
  EXPECT_EQ(lock.try_acquire(writer), Outcome::granted);
  EXPECT_EQ(lock.try_acquire({}), Outcome::held);
  lock.release(true);
  EXPECT_EQ(lock.try_acquire({}), Outcome::granted);
}

TEST(LockWaiter, HoldsBackInSpellsThatGrowAndLeaveMostOfTheTimeOpen) {
  constexpr std::chrono::microseconds kTick{50};
  constexpr int kTicks = 20'000;
  LockWaiter waiter(true);
  int closed = 0;
  int spell = 0;
  int longest_spell = 0;
  for (int tick = 1; tick <= kTicks; ++tick) {
    const auto attempt = waiter.next_attempt(Outcome::held, Clock::time_point(tick * kTick));
    spell = attempt.hold_back.count() > 0 ? spell + 1 : 0;
    closed += spell > 0 ? 1 : 0;
    longest_spell = std::max(longest_spell, spell);
  }
  EXPECT_LT(closed, kTicks / 2);
  EXPECT_GT(longest_spell, kTicks / 16);
}

}  // namespace
}  // namespace plumb::core
