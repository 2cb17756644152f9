// Jobs in which only some ranks share memory, as on several nodes. Those ranks do not adjoin.

#include <gmock/gmock.h>

#include <cstdlib>

#include "tests/faults/workload.hpp"

namespace plumb::test {
namespace {

constexpr int kMixedRanks = 7;

// The odd ranks are one domain, and each even rank is its own.
void run_mixed(int deaths, const std::function<void(Rank&, Cells&)>& body) {
  const JobPlan plan{.ranks = kMixedRanks, .timeout = "1s", .deaths = deaths, .lingers = false};
  run_job(plan, [&](Rank& rank) {
    ::setenv("PLUMB_TRANSPORTS", rank.me % 2 == 1 ? "shm,tcp,self" : "tcp,self", 1);
    rank.join();
    EXPECT_EQ(rank.transports_to((rank.me + 2) % (kMixedRanks - 1)), rank.me % 2 ? "shm" : "tcp");
    Cells cells;
    MUST(cells.make(rank, Flavor::allocated));
    body(rank, cells);
    if (deaths == 0) {
      MUST(plumb_window_free(&cells.window));
    }
  });
}

TEST(Domains, CarryEveryKindOfAccessAndReduction) {
  run_mixed(0, [](Rank& rank, Cells& /*cells*/) {
    exercise(rank);
    int sum = 1 << rank.me;
    MUST(plumb_all_reduce(rank.team, &sum, 1, PLUMB_INT32, PLUMB_SUM));
    EXPECT_EQ(sum, (1 << kMixedRanks) - 1);
  });
}

TEST(Domains, AFenceOrdersThePutsOfAllAndIsRefusedOnAllOrNone) {
  run_mixed(0, [](Rank& rank, Cells& cells) {
    for (std::int64_t round = 1; round <= 50; ++round) {
      MUST(plumb_fence(cells.window, 0));
      for (int target = 0; target < kMixedRanks; ++target) {
        MUST(plumb_put(cells.window, target, rank.me * sizeof round, &round, sizeof round));
      }
      MUST(plumb_fence(cells.window, PLUMB_NO_SUCCEED));
      ASSERT_THAT(std::vector(cells.own, cells.own + kMixedRanks), testing::Each(round));
    }
    for (int culprit = 0; culprit < kMixedRanks; ++culprit) {
      if (rank.me == culprit) {
        MUST(plumb_lock_all(cells.window, PLUMB_NO_CHECK));
      }
      EXPECT_EQ(plumb_fence(cells.window, 0), PLUMB_ERR_SYNC);
      EXPECT_THAT(plumb_last_error(), testing::HasSubstr("rank " + std::to_string(culprit)));
      if (rank.me == culprit) {
        MUST(plumb_unlock_all(cells.window));
      }
      MUST(plumb_fence(cells.window, PLUMB_NO_SUCCEED));
    }
  });
}

// Nobody stops before the last has had its turns, whether it maps the lock or is queued.
TEST(Domains, NeighboursAndQueuedOriginsShareALock) {
  constexpr int kOwner = 3;
  constexpr int kTurns = 20;
  run_mixed(0, [](Rank& rank, Cells& cells) {
    std::int64_t finished = 0;
    for (int turn = 1; finished < kMixedRanks; ++turn) {
      const bool writes = rank.me % 3 != 0 || turn == kTurns;
      MUST(plumb_lock(cells.window, kOwner, writes ? PLUMB_EXCLUSIVE : PLUMB_SHARED, 0));
      MUST(plumb_get(cells.window, kOwner, 0, &finished, sizeof finished));
      MUST(plumb_flush(cells.window, kOwner));
      finished += turn == kTurns ? 1 : 0;
      if (writes) {
        MUST(plumb_put(cells.window, kOwner, 0, &finished, sizeof finished));
      }
      MUST(plumb_unlock(cells.window, kOwner));
    }
  });
}

TEST(Domains, AFenceNamesTheRankThatHasDied) {
  for (const int victim : {1, 5, 4}) {  // A leader, one that it leads, and one that is alone.
    run_mixed(1, [victim](Rank& rank, Cells& cells) {
      rank.meet();
      if (rank.me == victim) Rank::die();
      expect_loss_of(victim, plumb_fence(cells.window, 0));
    });
  }
}

}  // namespace
}  // namespace plumb::test
