// Locks: exclusion, fairness, and the epochs that take theirs late.

#include <array>
#include <chrono>
#include <thread>

#include "harness.hpp"

namespace plumb::test {
namespace {

int read_int(const Exposed& window, int rank, std::int64_t byte) {
  int value = -1;
  MUST(plumb_fetch_and_op(window, rank, window.at(rank, byte), nullptr, &value, PLUMB_INT32,
                          PLUMB_NO_OP));
  MUST(plumb_flush(window, rank));
  return value;
}

ON_EACH_FLAVOR(Locks);

TEST_P(Locks, AWriterExcludesWritersAndReaders) {
  constexpr int kRounds = 40;
  const Exposed window(GetParam(), 64);
  for (int round = 0; round < 2 * kRounds; ++round) {
    const bool writing = (round + me) % 2 == 0;
    const bool all = !writing && round % 4 < 2;
    MUST(all ? plumb_lock_all(window, 0)
             : plumb_lock(window, 0, writing ? PLUMB_EXCLUSIVE : PLUMB_SHARED, 0));
    std::array<int, 2> twins{};
    MUST(plumb_get(window, 0, window.at(0, 0), twins.data(), sizeof twins));
    MUST(plumb_flush(window, 0));
    EXPECT_EQ(twins[0], twins[1]);
    const int next = twins[0] + 1;
    for (std::int64_t byte = 0; writing && byte < 8; byte += 4) {
      MUST(plumb_put(window, 0, window.at(0, byte), &next, sizeof next));
      MUST(plumb_flush(window, 0));
    }
    MUST(all ? plumb_unlock_all(window) : plumb_unlock(window, 0));
  }
  barrier();
  MUST(plumb_lock(window, 0, PLUMB_SHARED, PLUMB_NO_CHECK));
  EXPECT_EQ(read_int(window, 0, 4), kRounds * ranks);
  MUST(plumb_unlock(window, 0));
}

TEST_P(Locks, OneOnEachRankMayBeHeldAtOnce) {
  const Exposed window(GetParam(), 64);
  const int one = 1;
  for (int rank = 0; rank < ranks; ++rank) MUST(plumb_lock(window, rank, PLUMB_SHARED, 0));
  for (int rank = 0; rank < ranks; ++rank) {
    MUST(plumb_accumulate(window, rank, window.at(rank, 0), &one, 1, PLUMB_INT32, PLUMB_SUM));
  }
  MUST(plumb_flush_all(window));
  barrier();
  EXPECT_EQ(read_int(window, right, 0), ranks);
  for (int rank = 0; rank < ranks; ++rank) MUST(plumb_unlock(window, rank));
}

// Over messages, such an epoch is one record, which is sent again if the lock is refused.
TEST_P(Locks, AnEpochOfOneOperationWaitsForTheHolder) {
  const Exposed window(GetParam(), 64);
  const bool holder = me == 0;
  for (int round = 1; round <= 4; ++round) {
    if (holder) {
      MUST(plumb_lock(window, 0, PLUMB_EXCLUSIVE, 0));
      window.store(0, -1);
    }
    barrier();
    int seen = 0;
    if (holder) {
      dawdle();
      EXPECT_EQ(window.load<int>(0), -1);
      window.store(0, 1000 * round);
      MUST(plumb_unlock(window, 0));
    } else {
      const int one = 1;
      MUST(plumb_lock(window, 0, round % 2 == 0 ? PLUMB_EXCLUSIVE : PLUMB_SHARED, 0));
      MUST(plumb_fetch_and_op(window, 0, window.at(0, 0), &one, &seen, PLUMB_INT32, PLUMB_SUM));
      if (round > 2) MUST(plumb_flush_local(window, 0));
      MUST(plumb_unlock(window, 0));
      EXPECT_GE(seen, 1000 * round);
    }
    barrier();
    MUST(plumb_lock(window, 0, PLUMB_SHARED, 0));
    EXPECT_EQ(read_int(window, 0, 0), 1000 * round + ranks - 1);
    MUST(plumb_unlock(window, 0));
    barrier();
  }
}

TEST_P(Locks, EachKindOfOperationMayBeAnEpochsOnlyOne) {
  constexpr std::int64_t kBytes = 6000;
  const Exposed window(GetParam(), kBytes);
  const std::int64_t start = window.at(right, 0);
  const auto alone = [&](auto operation) {
    MUST(plumb_lock(window, right, PLUMB_EXCLUSIVE, 0));
    MUST(operation());
    MUST(plumb_unlock(window, right));
  };
  const Data sent = pattern(kBytes, me);
  Data back(kBytes);
  alone([&] { return plumb_put(window, right, start, sent.data(), kBytes); });
  alone([&] { return plumb_get(window, right, start, back.data(), kBytes); });
  EXPECT_TRUE(same_bytes(back.data(), sent));

  const int five = 5;
  const int ten = 10;
  int old = 0;
  alone(
      [&] { return plumb_accumulate(window, right, start, &ten, 1, PLUMB_INT32, PLUMB_REPLACE); });
  alone(
      [&] { return plumb_compare_and_swap(window, right, start, &five, &ten, &old, PLUMB_INT32); });
  EXPECT_EQ(old, ten);
  alone([] { return PLUMB_OK; });
  alone([&] { return plumb_get(window, right, start, &old, sizeof old); });
  EXPECT_EQ(old, five);
}

TEST_P(Locks, AFlushWithNoOperationWaitsForTheLock) {
  const Exposed window(GetParam(), 64);
  const bool writer = me == ranks - 1;
  if (writer) {
    MUST(plumb_lock(window, 0, PLUMB_EXCLUSIVE, 0));
    MUST(plumb_flush_all(window));
  }
  barrier();
  if (writer) {
    dawdle();
    MUST(plumb_put(window, 0, window.at(0, 0), &ranks, sizeof ranks));
    MUST(plumb_unlock(window, 0));
  }
  MUST(plumb_lock(window, 0, PLUMB_SHARED, 0));
  EXPECT_EQ(read_int(window, 0, 0), ranks);
  MUST(plumb_unlock(window, 0));
}

// Every rank locks in one order and works in the other, which deadlocks if use decides the order.
TEST_P(Locks, AreTakenInTheOrderOfTheCalls) {
  constexpr int kRounds = 50;
  const Exposed first(GetParam(), 64);
  const Exposed other(GetParam(), 64);
  const int last = ranks - 1;
  for (const Exposed* second : {&first, &other}) {
    if (second == &first && last == 0) continue;
    for (int round = 0; round < kRounds; ++round) {
      MUST(plumb_lock(first, 0, PLUMB_EXCLUSIVE, 0));
      MUST(plumb_lock(*second, last, PLUMB_EXCLUSIVE, 0));
      EXPECT_EQ(read_int(*second, last, 0), 0);
      EXPECT_EQ(read_int(first, 0, 0), 0);
      MUST(plumb_unlock(*second, last));
      MUST(plumb_unlock(first, 0));
    }
    barrier();
  }
}

TEST_P(Locks, S20LockAllWaitsForAWriter) {
  const Exposed window(GetParam(), 64);
  const bool writer = me == ranks - 1;
  if (writer) {
    MUST(plumb_lock(window, 0, PLUMB_EXCLUSIVE, 0));
    read_int(window, 0, 0);  // A lock may be deferred until its first use.
  }
  barrier();
  if (writer) {
    dawdle();
    MUST(plumb_put(window, 0, window.at(0, 0), &ranks, sizeof ranks));
    MUST(plumb_unlock(window, 0));
  }
  MUST(plumb_lock_all(window, 0));
  EXPECT_EQ(read_int(window, 0, 0), ranks);
  MUST(plumb_unlock_all(window));
}

TEST_P(Locks, S20ReadersDoNotStarveAWriter) {
  const Exposed window(GetParam(), 64);
  if (me == ranks - 1) {
    dawdle();
    MUST(plumb_lock(window, 0, PLUMB_EXCLUSIVE, 0));
    MUST(plumb_put(window, 0, window.at(0, 0), &ranks, sizeof ranks));
    MUST(plumb_unlock(window, 0));
  }
  for (int seen = 0; seen != ranks;) {
    MUST(plumb_lock(window, 0, PLUMB_SHARED, 0));
    seen = read_int(window, 0, 0);
    std::this_thread::sleep_for(std::chrono::microseconds(100));  // So that the readers overlap.
    MUST(plumb_unlock(window, 0));
  }
}

// Each writer has its lock back within nanoseconds, so the locks are never all free by chance.
TEST(LockAll, S42GetsItsTurnWhileTheOthersKeepLockingThemselves) {
  const Exposed window(Flavor::allocated, 64);
  if (me != 0) MUST(plumb_lock(window, me, PLUMB_EXCLUSIVE, 0));
  barrier();
  if (me == 0) {
    MUST(plumb_lock_all(window, 0));
    for (int rank = 1; rank < ranks; ++rank) MUST(plumb_put(window, rank, 0, &ranks, sizeof ranks));
    MUST(plumb_unlock_all(window));
    return;
  }
  while (window.load<int>(0) != ranks) {
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
    MUST(plumb_unlock(window, me));
    MUST(plumb_lock(window, me, PLUMB_EXCLUSIVE, 0));
  }
  MUST(plumb_unlock(window, me));
}

// The first two ranks read and the others write, in the next two tests.
class ReaderTeam {
 public:
  ReaderTeam() { MUST(plumb_team_split(world, me < 2 ? 0 : -1, 0, &team_)); }
  ~ReaderTeam() { MUST(plumb_team_free(&team_)); }
  void meet() const { MUST(plumb_barrier(team_)); }

 private:
  plumb_team team_{};
};

void write_exclusively(const Exposed& window, int rank) {
  MUST(plumb_lock(window, rank, PLUMB_EXCLUSIVE, 0));
  MUST(plumb_put(window, rank, window.at(rank, 0), &me, sizeof me));
  MUST(plumb_unlock(window, rank));
}

TEST_P(Locks, S20AWaitingWriterDoesNotBlockAReaderForEver) {
  const Exposed window(GetParam(), 64);
  const ReaderTeam readers;
  const auto begin_reading = [&] {
    MUST(plumb_lock(window, 0, PLUMB_SHARED, 0));
    EXPECT_EQ(read_int(window, 0, 0), 0);
  };
  if (me == 0) begin_reading();
  barrier();
  if (me >= 2) return write_exclusively(window, 0);
  if (me == 1) {
    dawdle();
    begin_reading();
  }
  readers.meet();  // Rank 0 lets go only once rank 1 has come in past the writer.
  MUST(plumb_unlock(window, 0));
}

TEST_P(Locks, S20LockAllHoldersCrossWhileWritersWait) {
  const Exposed window(GetParam(), 64);
  const ReaderTeam readers;
  if (me < 2) {
    MUST(plumb_lock_all(window, 0));
    read_int(window, me, 0);
  }
  barrier();
  if (me >= 2) return write_exclusively(window, me % 2);
  dawdle();
  EXPECT_EQ(read_int(window, (1 - me) % ranks, 0), 0);
  readers.meet();
  MUST(plumb_unlock_all(window));
}

// What PLUMB_LOCKS=deferred gives up.
ON_EACH_FLAVOR(EagerLocks);

TEST_P(EagerLocks, S33AWriterHoldsItsLockWhenTheCallReturns) {
  constexpr int kMark = 13;
  const Exposed window(GetParam(), 64);
  const bool writer = me == ranks - 1;
  if (writer) MUST(plumb_lock(window, 0, PLUMB_EXCLUSIVE, 0));
  barrier();
  if (writer) {
    dawdle();
    MUST(plumb_put(window, 0, window.at(0, 0), &kMark, sizeof kMark));
    MUST(plumb_unlock(window, 0));
  }
  MUST(plumb_lock(window, 0, PLUMB_SHARED, 0));
  EXPECT_EQ(read_int(window, 0, 0), kMark);
  MUST(plumb_unlock(window, 0));
}

TEST_P(EagerLocks, S33AReaderHoldsItsLockWhenTheCallReturns) {
  const Exposed window(GetParam(), 64);
  const bool reader = me == ranks - 1;
  if (reader) MUST(plumb_lock(window, 0, PLUMB_SHARED, 0));
  barrier();
  if (!reader) {
    MUST(plumb_lock(window, 0, PLUMB_EXCLUSIVE, 0));
    MUST(plumb_put(window, 0, window.at(0, 0), &ranks, sizeof ranks));
  } else {
    dawdle();
    EXPECT_EQ(read_int(window, 0, 0), 0);
  }
  MUST(plumb_unlock(window, 0));
}

TEST(LocksKey, IsEagerByDefaultAndReportsWhatWasAsked) {
  EXPECT_EQ(info_value(Exposed(Flavor::allocated, 64), "plumb_locks"), "eager");
  EXPECT_EQ(info_value(Exposed(Flavor::allocated, 64, "plumb_locks = Deferred\r"), "plumb_locks"),
            "deferred");
  plumb_window window{};
  REFUSED(plumb_window_create_dynamic(world, "plumb_locks=lazy", &window), PLUMB_ERR_SETTING,
          "plumb_locks", "eager", "deferred");
}

}  // namespace
}  // namespace plumb::test
