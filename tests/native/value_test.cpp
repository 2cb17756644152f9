// Short sources, atomics that return their value, try_lock and all_to_all.

#include <algorithm>
#include <array>
#include <numeric>
#include <plumb/plumb.hpp>

#include "harness.hpp"

namespace plumb::test {
namespace {

ON_EACH_FLAVOR(Values);

// Behind a long put, so that a route that queues has to. Each call's buffer is spoilt at once.
TEST_P(Values, AShortSourceIsTheCallersAgainAtOnce) {
  constexpr std::int64_t kLong = 4 << 20;
  constexpr std::int64_t kCalls = 1500;
  constexpr std::int64_t kSlot = 128;
  using Cells = std::array<std::int64_t, PLUMB_SHORT_SOURCE / 8>;
  const Locked window(GetParam(), kCalls * kSlot + kLong);
  const Data ballast(kLong);
  plumb_layout spread{};
  MUST(plumb_layout_strided(plumb_contiguous(4, PLUMB_INT64), 2, 64, &spread));
  const plumb_layout dense = plumb_contiguous(8, PLUMB_INT64);
  std::vector<Cells> fetched(kCalls);

  for (std::int64_t call = 0; call < kCalls; ++call) {
    if (call % 750 == 0) {
      MUST(plumb_flush(window, right));
      MUST(plumb_put(window, right, window.at(right, kCalls * kSlot), ballast.data(), kLong));
    }
    std::array<std::int64_t, 16> source{};
    source.fill(call + 1);
    std::int64_t zero = 0;
    const std::int64_t at = window.at(right, call * kSlot);
    switch (call < 60 || call % 750 < 12 ? call % 6 : 0) {
      case 0:
        MUST(plumb_put(window, right, at, source.data(), sizeof(Cells)));
        break;
      case 1:
        MUST(plumb_put_signal(window, right, at, source.data(), sizeof(Cells), 0, 1));
        break;
      case 2:
        MUST(plumb_put_layout(window, right, at, dense, source.data(), spread, nullptr));
        break;
      case 3:
        MUST(plumb_accumulate_layout(window, right, at, dense, source.data(), spread, PLUMB_SUM,
                                     nullptr));
        break;
      case 4:
        MUST(plumb_get_accumulate(window, right, at, source.data(), fetched[call].data(), 8,
                                  PLUMB_INT64, PLUMB_SUM));
        break;
      default:
        MUST(plumb_compare_and_swap(window, right, at, source.data(), &zero, fetched[call].data(),
                                    PLUMB_INT64));
        MUST(plumb_put(window, right, at + 8, source.data(), sizeof(Cells) - 8));
    }
    source.fill(-1);
    zero = -1;
  }
  window.settle();
  for (std::int64_t call = 0; call < kCalls; ++call) {
    Cells due{};
    due.fill(call + 1);
    ASSERT_EQ(window.load<Cells>(call * kSlot), due);
  }
  MUST(plumb_layout_free(&spread));
}

TEST_P(Values, EveryTicketIsDrawnOnce) {
  constexpr int kEach = 100;
  const Locked window(GetParam(), 16);
  std::vector<std::int64_t> tickets(std::size_t{kEach} * ranks);
  const std::int64_t one = 1;
  for (int i = 0; i < kEach; ++i) {
    MUST(plumb_atomic_fetch_and_op(window, 0, window.at(0, 0), &one, &tickets[me * kEach + i],
                                   PLUMB_INT64, PLUMB_SUM));
    for (std::int64_t seen = 0, guess = -1; seen != guess;) {
      guess = seen;
      const std::int64_t next = guess + 1;
      MUST(plumb_atomic_compare_and_swap(window, 0, window.at(0, 8), &next, &guess, &seen,
                                         PLUMB_INT64));
    }
  }
  // With no flush: each was complete at the target.
  MUST(plumb_all_reduce(world, tickets.data(), std::ssize(tickets), PLUMB_INT64, PLUMB_SUM));
  std::sort(tickets.begin(), tickets.end());
  for (int i = 0; i < std::ssize(tickets); ++i) ASSERT_EQ(tickets[i], i);
  MUST(plumb_sync(window));
  EXPECT_EQ(window.load<std::int64_t>(8), me == 0 ? kEach * ranks : 0);
}

TEST_P(Values, AnAtomicNeedsALockAndAnAlignedPlaceInTheWindow) {
  const Exposed window(GetParam(), 16);
  const std::int64_t one = 1;
  std::int64_t old = 7;
  const auto add = [&](std::int64_t byte, plumb_op op = PLUMB_SUM) {
    return plumb_atomic_fetch_and_op(window, right, window.at(right, byte), &one, &old, PLUMB_INT64,
                                     op);
  };
  REFUSED(add(0), PLUMB_ERR_SYNC, "needs a lock");
  MUST(plumb_fence(window, 0));
  REFUSED(add(0), PLUMB_ERR_SYNC, "needs a lock");
  MUST(plumb_fence(window, PLUMB_NO_SUCCEED));
  MUST(plumb_lock(window, right, PLUMB_SHARED, 0));
  REFUSED(add(4), PLUMB_ERR_ALIGNMENT);
  REFUSED(add(1 << 20), PLUMB_ERR_RANGE);
  REFUSED(add(0, PLUMB_MINLOC), PLUMB_ERR_TYPE);
  MUST(plumb_unlock(window, right));
  barrier();
  EXPECT_EQ(old, 7);
  EXPECT_TRUE(same_bytes(window.base(), Data(16)));
}

bool try_lock(plumb_window window, int rank, plumb_lock_kind kind) {
  bool acquired = false;
  MUST(plumb_try_lock(window, rank, kind, 0, &acquired));
  return acquired;
}

TEST(TryLock, WaitsForNoHolderAndIsNeverDeferred) {
  const Exposed window(Flavor::created_on_malloc, 8, "plumb_locks=deferred");
  const int holder = ranks - 1;
  for (const plumb_lock_kind held : {PLUMB_EXCLUSIVE, PLUMB_SHARED}) {
    // Nobody has it, but a release may still be on its way.
    while (me == holder && !try_lock(window, 0, held)) dawdle();
    barrier();
    bool acquired = true;
    if (me == holder) {
      REFUSED(plumb_try_lock(window, 0, held, 0, &acquired), PLUMB_ERR_SYNC, "already");
    } else {
      EXPECT_FALSE(try_lock(window, 0, PLUMB_EXCLUSIVE));
      REFUSED(plumb_put(window, 0, 0, "", 1), PLUMB_ERR_SYNC);
      acquired = try_lock(window, 0, PLUMB_SHARED);
      EXPECT_EQ(acquired, held == PLUMB_SHARED);
    }
    barrier();
    if (acquired) MUST(plumb_unlock(window, 0));
  }
  REFUSED(plumb_try_lock(window, 0, PLUMB_SHARED, 0, nullptr), PLUMB_ERR_ARGUMENT, "acquired");
}

TEST(TryLock, Excludes) {
  constexpr int kEach = 50;
  const Exposed window(Flavor::allocated, 8);
  for (int done = 0; done < kEach;) {
    if (!try_lock(window, 0, PLUMB_EXCLUSIVE)) continue;
    std::int64_t count = 0;
    MUST(plumb_get(window, 0, 0, &count, sizeof count));
    MUST(plumb_flush(window, 0));
    ++count;
    MUST(plumb_put(window, 0, 0, &count, sizeof count));
    MUST(plumb_unlock(window, 0));
    ++done;
  }
  barrier();
  EXPECT_EQ(window.load<std::int64_t>(0), me == 0 ? kEach * ranks : 0);
}

TEST(AllToAll, GivesEachRankItsBlocks) {
  for (const int bytes : {0, 1, 1024, 1025, 300'000}) {
    Data source;
    Data due;
    for (int rank = 0; rank < ranks; ++rank) {
      std::ranges::copy(pattern(bytes, me * ranks + rank), std::back_inserter(source));
      std::ranges::copy(pattern(bytes, rank * ranks + me), std::back_inserter(due));
    }
    Data result(source.size());
    MUST(plumb_all_to_all(world, source.data(), result.data(), bytes));
    EXPECT_TRUE(same_bytes(result.data(), due)) << bytes;
    MUST(plumb_all_to_all(world, source.data(), source.data(), bytes));
    EXPECT_TRUE(same_bytes(source.data(), due)) << bytes << " in place";
  }
}

TEST(AllToAll, FailsOnAllRanksOrNone) {
  Data buffer(std::size_t{16} * ranks, 1);
  unsigned char* const half = &buffer[buffer.size() / 2];
  REFUSED(plumb_all_to_all(world, buffer.data(), half, me == 0 ? -1 : 8), PLUMB_ERR_SIZE);
  REFUSED(plumb_all_to_all(world, me == 0 ? nullptr : buffer.data(), half, 8), PLUMB_ERR_ARGUMENT);
  REFUSED(plumb_all_to_all(world, buffer.data(), me == 0 ? half - 1 : half, 8), PLUMB_ERR_ARGUMENT,
          "overlap");
  if (ranks > 1) {
    REFUSED(plumb_all_to_all(world, buffer.data(), half, me == 0 ? 4 : 8), PLUMB_ERR_ARGUMENT);
  }
  EXPECT_TRUE(same_bytes(buffer.data(), Data(buffer.size(), 1)));
}

team copy_of_world() {
  plumb_team copy{};
  MUST(plumb_team_split(world, 0, 0, &copy));
  return team(copy);
}

TEST(CxxValues, ComputedSourcesAreRight) {
  std::array<std::int64_t, 12> memory{};
  const auto cells = window<std::int64_t>::create(copy_of_world(), memory);
  {
    const auto epoch = cells.fenced();
    for (int i = 0; i < 2; ++i) cells.put(right, i, 3 * i + me);
    cells.accumulate(right, 2, -5, sum);
    cells.put(right, 4, std::array<std::int64_t, 8>{1, 2, 3, 4, 5, 6, 7, 8});
  }
  EXPECT_EQ(memory, (std::array<std::int64_t, 12>{left, 3 + left, -5, 0, 1, 2, 3, 4, 5, 6, 7, 8}));
}

TEST(CxxValues, AnAtomicActsAsStdAtomicRef) {
  const auto cells = window<std::int8_t>::allocate(copy_of_world(), 3);
  const auto epoch = cells.lock_all();
  const auto cell = cells.atomic(right, 1);
  cell.store(-128);
  EXPECT_EQ(cell.fetch_sub(1), -128);
  EXPECT_EQ(cell.exchange(12), 127);
  EXPECT_EQ(cell.fetch_and(6), 12);
  EXPECT_EQ(cell.fetch_or(3), 4);
  EXPECT_EQ(cell.fetch_xor(1), 7);
  EXPECT_EQ(cell.fetch_max(9), 6);
  EXPECT_EQ(cell.fetch_min(-2), 9);
  EXPECT_EQ(cell += 5, 3);
  EXPECT_EQ(cell -= -128, -125);
  EXPECT_EQ(++cell, -124);
  EXPECT_EQ(cell--, -124);
  std::int8_t expected = 0;
  EXPECT_FALSE(cell.compare_exchange_strong(expected, 1));
  EXPECT_EQ(expected, -125);
  EXPECT_TRUE(cell.compare_exchange_strong(expected, 1));
  EXPECT_EQ(cell.load(), 1);
  EXPECT_EQ(cells.atomic(right, 0) + cells.atomic(right, 2), 0);
}

TEST(CxxValues, AnAtomicOfAnotherTypeGoesByItsBits) {
  enum class Phase : std::uint16_t { idle, busy };
  const team all = copy_of_world();
  const auto reals = window<double>::allocate(all, 1);
  const auto phases = window<Phase>::allocate(all, 1);
  const auto one = reals.lock(right);
  const auto other = phases.lock(right);
  double expected = -0.0;
  EXPECT_FALSE(reals.atomic(right, 0).compare_exchange_strong(expected, 2));
  EXPECT_TRUE(reals.atomic(right, 0).compare_exchange_strong(expected, 2));
  EXPECT_EQ(reals.atomic(right, 0) -= 0.5, 1.5);
  EXPECT_EQ(phases.atomic(right, 0).exchange(Phase::busy), Phase::idle);
  EXPECT_EQ(phases.atomic(right, 0).load(), Phase::busy);
}

}  // namespace
}  // namespace plumb::test
