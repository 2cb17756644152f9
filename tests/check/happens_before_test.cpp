// What a job on one machine cannot show: clocks that differ, and logs that have lost events.

#include "diagnosis/check/happens_before.hpp"

#include <gtest/gtest.h>

namespace plumb::core::race {
namespace {

constexpr Channel kMessage{Medium::message, 0, 1, 0};

// Rank 0 completes an access and sends at time 1000. Rank 1 acquires, and then begins its own.
bool is_ordered(Visibility visibility, Channel acquired, Time at, Time complete_since = 0) {
  AccessRecord first;
  first.begin = {900, 0, 0};
  first.end = {950, 0, 0};
  AccessRecord second;
  second.origin = 1;
  second.begin = {2000, 0, 1};
  HappensBefore order(visibility);
  order.set_logs({{.events = {{kMessage, false, 0, 1000, 0}}},
                  {.complete_since = complete_since, .events = {{acquired, true, kNone, at, 0}}}});
  return order.precedes(first, second);
}

TEST(HappensBefore, AnAcquireFollowsOnlyEarlierReleases) {
  EXPECT_TRUE(is_ordered({.window = 1}, kMessage, 1100));
  EXPECT_FALSE(is_ordered({.window = 1}, kMessage, 800));
}

TEST(HappensBefore, AllowsForClocksThatDiffer) {
  EXPECT_TRUE(is_ordered({.window = 1, .slack = 300}, kMessage, 800));
  EXPECT_FALSE(is_ordered({.window = 1, .slack = 100}, kMessage, 800));
}

TEST(HappensBefore, OutsidersMayRelayBetweenChannels) {
  constexpr Channel kFromAnother{Medium::message, 0, 1, 2};
  EXPECT_FALSE(is_ordered({.window = 1}, kFromAnother, 1100));
  EXPECT_TRUE(is_ordered({.window = 1, .has_outsiders = true}, kFromAnother, 1100));
}

TEST(HappensBefore, AssumesOrderWhereItCannotSee) {
  EXPECT_TRUE(is_ordered({.window = 1, .is_blind = true}, kMessage, 800));
  EXPECT_TRUE(is_ordered({.window = 1}, kMessage, 800, 1500));
}

}  // namespace
}  // namespace plumb::core::race
