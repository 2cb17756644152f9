// What a lock costs in messages and connections, and whose end fails a wait for it.

#include <filesystem>
#include <thread>

#include "base/counters.hpp"
#include "tests/faults/workload.hpp"

namespace plumb::test {
namespace {

using namespace std::chrono_literals;

constexpr const char* kLockTimeout = "200ms";

// The records that each rank sends for an epoch of one put. The target's are its answers.
void expect_round_trips(const char* variable, const char* info, std::uint64_t trips) {
  constexpr std::uint64_t kEpochs = 50;
  run_job({.ranks = 2, .transports = "tcp,self"}, [&](Rank& rank) {
    if (variable != nullptr) ::setenv("PLUMB_LOCKS", variable, 1);
    rank.join();
    Cells cells;
    MUST(cells.make(rank, Flavor::allocated, info));
    rank.meet();
    const std::uint64_t before = core::Counters::total(core::Event::messages);
    rank.meet();
    for (std::uint64_t epoch = 1; rank.me == 0 && epoch <= kEpochs; ++epoch) {
      MUST(plumb_lock(cells.window, 1, PLUMB_EXCLUSIVE, 0));
      MUST(plumb_put(cells.window, 1, 0, &epoch, sizeof epoch));
      MUST(plumb_unlock(cells.window, 1));
    }
    rank.meet();
    const std::uint64_t sent = core::Counters::total(core::Event::messages) - before;
    if (rank.me == 1 || trips == 1) {
      EXPECT_EQ(sent, trips * kEpochs);
    }
    EXPECT_EQ(cells.own[0], rank.me * kEpochs);
  });
}

TEST(LockWaitCost, AnEagerEpochIsTwoRoundTrips) {
  expect_round_trips(nullptr, nullptr, 2);
  expect_round_trips("deferred", "plumb_locks=eager", 2);
}

TEST(LockWaitCost, ADeferredEpochIsOneRoundTrip) {
  expect_round_trips("deferred", nullptr, 1);
  expect_round_trips(nullptr, "plumb_locks=deferred", 1);
}

plumb_status read_under_lock(const Cells& cells, plumb_lock_kind kind, std::int64_t& value) {
  plumb_status status = plumb_lock(cells.window, 0, kind, 0);
  if (status == PLUMB_OK) status = plumb_get(cells.window, 0, 0, &value, sizeof value);
  return status != PLUMB_OK ? status : plumb_unlock(cells.window, 0);
}

TEST(LockWaitCost, S31ALongWaitOpensNoMoreConnectionsThanAShortOne) {
  const auto descriptors = [] {
    return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
  };
  run_job({.ranks = 16, .transports = "tcp,self", .timeout = "2s"}, [&](Rank& rank) {
    rank.join();
    Cells cells;
    MUST(cells.make(rank, Flavor::allocated));
    std::vector<std::ptrdiff_t> counts;
    for (const auto hold : {0ms, 800ms}) {
      std::int64_t value = -1;
      if (rank.me == 0) {
        MUST(plumb_lock(cells.window, 0, PLUMB_EXCLUSIVE, 0));
      }
      rank.meet();
      if (rank.me == 0) {
        std::this_thread::sleep_for(hold);
        cells.own[0] = hold.count();
        MUST(plumb_unlock(cells.window, 0));
      } else if (rank.me == rank.ranks - 1) {
        MUST(read_under_lock(cells, PLUMB_EXCLUSIVE, value));
        EXPECT_EQ(value, hold.count());
      }
      rank.meet();
      counts.push_back(descriptors());
    }
    EXPECT_LE(counts[1], counts[0]);
  });
}

// Rank 0 is the target, and makes no call. Rank 3 reads beside a holder that reads.
constexpr int kWaiter = 1;
constexpr int kHolder = 2;
constexpr int kOtherReader = 3;

enum class Holding : std::uint8_t { exclusive, shared, lock_all };

void hold_rank_0(const Cells& cells, Holding holding) {
  const plumb_lock_kind kind = holding == Holding::exclusive ? PLUMB_EXCLUSIVE : PLUMB_SHARED;
  std::int64_t value = 0;
  MUST(holding == Holding::lock_all ? plumb_lock_all(cells.window, 0)
                                    : plumb_lock(cells.window, 0, kind, 0));
  MUST(plumb_get(cells.window, 0, 0, &value, sizeof value));
  MUST(plumb_flush(cells.window, 0));
}

// The parameter lists the ranks that share memory. All others are reached by tcp.
using LockWaitHolder = testing::TestWithParam<const char*>;

TEST_P(LockWaitHolder, S31IsNamedWhenItIsKilled) {
  for (const Holding holding : {Holding::exclusive, Holding::shared, Holding::lock_all}) {
    SCOPED_TRACE(static_cast<int>(holding));
    const JobPlan plan{.ranks = 4, .transports = "tcp,self", .timeout = kLockTimeout, .deaths = 1};
    run_job(plan, [&](Rank& rank) {
      if (std::string_view(GetParam()).find(std::to_string(rank.me)) != std::string_view::npos) {
        ::setenv("PLUMB_TRANSPORTS", "shm,tcp,self", 1);
      }
      rank.join();
      Cells cells;
      MUST(cells.make(rank, Flavor::allocated));
      if (rank.me == kHolder) hold_rank_0(cells, holding);
      rank.meet();
      if (rank.me == kOtherReader && holding != Holding::exclusive) {
        hold_rank_0(cells, Holding::shared);
      }
      rank.meet();
      if (rank.me == kHolder) {
        if (holding == Holding::shared) std::this_thread::sleep_for(50ms);
        Rank::die();
      }
      std::int64_t value = 0;
      if (rank.me == kWaiter)
        expect_loss_of(kHolder, read_under_lock(cells, PLUMB_EXCLUSIVE, value));
    });
  }
}

INSTANTIATE_TEST_SUITE_P(, LockWaitHolder, testing::Values("none", "0_1_2_3", "0_2", "0_1", "1_2"),
                         set_name);

TEST(LockWaitFormerHolder, MayExitWithoutFailingTheWait) {
  const JobPlan plan{.ranks = 4, .transports = "tcp,self", .timeout = kLockTimeout};
  run_job(plan, [](Rank& rank) {
    rank.join();
    Cells cells;
    MUST(cells.make(rank, Flavor::allocated));
    if (rank.me >= kHolder) hold_rank_0(cells, Holding::shared);
    rank.meet();
    if (rank.me == kHolder) {
      MUST(plumb_unlock(cells.window, 0));
      std::exit(0);
    }
    rank.await_end_of(kHolder);
    std::int64_t value = -1;
    if (rank.me == kWaiter) {
      MUST(read_under_lock(cells, PLUMB_EXCLUSIVE, value));
      EXPECT_EQ(value, 0);
    } else if (rank.me == kOtherReader) {
      std::this_thread::sleep_for(200ms);
      MUST(plumb_unlock(cells.window, 0));
    }
  });
}

// One thread has asked a stopped target for the lock, and the others wait for that thread.
TEST(LockWaitThreads, AllFailWhenTheTargetOfAPendingLockDies) {
  for (const bool all : {false, true}) {
    SCOPED_TRACE(all ? "lock_all" : "deferred lock");
    const JobPlan plan{.ranks = 2, .transports = "tcp,self", .timeout = kLockTimeout, .deaths = 1};
    run_job(plan, [&](Rank& rank) {
      rank.join();
      Cells cells;
      MUST(cells.make(rank, Flavor::allocated, "plumb_locks=deferred"));
      rank.meet();
      if (rank.me == 1) return;
      rank.stop(1);
      MUST(all ? plumb_lock_all(cells.window, 0) : plumb_lock(cells.window, 1, PLUMB_EXCLUSIVE, 0));
      std::array<std::int64_t, 3> values{};
      std::vector<std::jthread> threads;
      threads.reserve(values.size());
      for (std::int64_t& value : values) {
        threads.emplace_back([&] {
          const plumb_status issued = plumb_get(cells.window, 1, 0, &value, sizeof value);
          expect_loss_of(1, issued != PLUMB_OK ? issued : plumb_flush(cells.window, 1));
        });
      }
      std::this_thread::sleep_for(20ms);
      rank.kill(1);
    });
  }
}

}  // namespace
}  // namespace plumb::test
