// Signals.

#include <algorithm>
#include <array>
#include <limits>
#include <span>
#include <thread>

#include "harness.hpp"

namespace plumb::test {
namespace {

ON_EACH_FLAVOR(Signals);

constexpr int kData = 0;
constexpr int kRead = 1;

std::int64_t count_of(plumb_window window, int signal) {
  std::int64_t count = -1;
  MUST(plumb_signal_count(window, signal, &count));
  return count;
}

// Each round, `send(data)` passes new bytes to the right, which reads them as soon as it is told
// and then lets the next round begin. Nothing waits for a flush at the target, so a signal that
// overtook its data would show the round before.
template <class Send>
void pass_rounds(const Locked& window, std::span<const int> sizes, int rounds, Send send) {
  const int most = *std::max_element(sizes.begin(), sizes.end());
  const std::array sent{pattern(most, 2 * me), pattern(most, 2 * me + 1)};
  const std::array due{pattern(most, 2 * left), pattern(most, 2 * left + 1)};
  for (int round = 0; round < rounds; ++round) {
    const int bytes = sizes[round / 2 % sizes.size()];
    MUST(plumb_signal_wait(window, kRead, round));
    send(std::span(sent[round % 2]).first(bytes));
    MUST(plumb_signal_wait(window, kData, round + 1));
    // From the end, which arrives last.
    ASSERT_EQ(window.base()[bytes - 1], due[round % 2][bytes - 1]) << bytes << " bytes";
    ASSERT_EQ(std::memcmp(window.base(), due[round % 2].data(), bytes), 0) << bytes << " bytes";
    MUST(plumb_signal(window, left, kRead, 1));
  }
  MUST(plumb_flush_all(window));
}

// Around each length at which a route changes its way.
constexpr std::array kSignalledSizes{1, 384, 385, 8192, 8193, 16384, 16385, 70'001, 600'000};

TEST_P(Signals, NeverOvertakeTheirOwnData) {
  const Locked window(GetParam(), kSignalledSizes.back());
  pass_rounds(window, kSignalledSizes, 64, [&](std::span<const unsigned char> data) {
    MUST(plumb_put_signal(window, right, window.at(right, 0), data.data(), std::ssize(data), kData,
                          1));
  });
}

TEST_P(Signals, NeverOvertakeEarlierPutsOrAccumulates) {
  const Locked window(GetParam(), kSignalledSizes.back());
  pass_rounds(window, kSignalledSizes, 48, [&](std::span<const unsigned char> data) {
    const std::int64_t head = std::ssize(data) / 64;
    MUST(plumb_accumulate(window, right, window.at(right, 0), data.data(), head, PLUMB_BYTE,
                          PLUMB_REPLACE));
    MUST(plumb_put(window, right, window.at(right, head), &data[head], std::ssize(data) - head));
    MUST(plumb_signal(window, right, kData, 1));
  });
}

TEST_P(Signals, NeverOvertakeStridedData) {
  constexpr std::array kSizes{64, 4096, 40'000};
  const Locked window(GetParam(), kSizes.back());
  pass_rounds(window, kSizes, 12, [&](std::span<const unsigned char> data) {
    // Backwards at both ends, which gives the same bytes.
    const std::int64_t last = std::ssize(data) - 8;
    plumb_layout cells{};
    MUST(plumb_layout_strided(plumb_contiguous(8, PLUMB_BYTE), last / 8 + 1, -8, &cells));
    MUST(plumb_put_signal_layout(window, right, window.at(right, last), cells, &data[last], cells,
                                 kData, 1));
    MUST(plumb_layout_free(&cells));
  });
}

// The amounts are powers of two, so a count shows which signals have come.
TEST_P(Signals, ToOneCounterArriveInOrder) {
  constexpr std::array<std::int64_t, 5> kSizes{100'000, 8, 0, 20'000, 64};
  constexpr int kSignals = 20;
  const Locked window(GetParam(), kSignals * kSizes[0]);
  const Data data = pattern(kSizes[0], 1);
  for (int i = 0; i < kSignals; ++i) {
    MUST(plumb_put_signal(window, right, window.at(right, i * kSizes[0]), data.data(),
                          kSizes[i % 5], kData, 1 << i));
  }
  for (std::int64_t count = 0, seen = 0; seen < kSignals;) {
    count = count_of(window, kData);
    ASSERT_EQ(count & (count + 1), 0) << count;
    for (; (count >> seen) != 0; ++seen) {
      ASSERT_EQ(std::memcmp(window.base() + seen * kSizes[0], data.data(), kSizes[seen % 5]), 0);
    }
  }
  MUST(plumb_flush_all(window));
}

TEST_P(Signals, AFlushOrTheEndOfAnEpochCompletesThem) {
  constexpr std::int64_t kBytes = 50'000;
  const Exposed window(GetParam(), kBytes);
  const Data data = pattern(kBytes, 1);
  std::int64_t sent = 0;
  const auto signal = [&] {
    MUST(plumb_put_signal(window, right, window.at(right, 0), data.data(), kBytes, 15, 2));
    MUST(plumb_signal(window, right, 15, 1));
    sent += 3;
  };
  const auto expect_arrived = [&] {
    barrier();
    EXPECT_EQ(count_of(window, 15), sent);
    barrier();
  };
  MUST(plumb_lock(window, right, PLUMB_EXCLUSIVE, 0));
  signal();
  MUST(plumb_flush(window, right));
  expect_arrived();
  signal();
  MUST(plumb_unlock(window, right));
  expect_arrived();

  MUST(plumb_fence(window, 0));
  signal();
  MUST(plumb_fence(window, PLUMB_NO_SUCCEED));
  EXPECT_EQ(count_of(window, 15), sent);

  MUST(plumb_post(window, &left, 1, 0));
  MUST(plumb_start(window, &right, 1, 0));
  signal();
  MUST(plumb_complete(window));
  MUST(plumb_wait(window));
  EXPECT_EQ(count_of(window, 15), sent);
  EXPECT_EQ(count_of(window, 14), 0);
}

// The target never looks at its counters, so nothing but the origin's call has the data delivered.
TEST_P(Signals, ShortDataIsCompletedAsAPutIs) {
  const Exposed window(GetParam(), 8);
  std::int64_t value = 0;
  const auto put = [&] {
    ++value;
    MUST(plumb_put_signal(window, right, window.at(right, 0), &value, sizeof value, kData, 1));
  };
  MUST(plumb_lock(window, right, PLUMB_SHARED, 0));
  put();
  MUST(plumb_unlock(window, right));
  barrier();
  MUST(plumb_sync(window));
  EXPECT_EQ(window.load<std::int64_t>(0), value);

  MUST(plumb_post(window, &left, 1, 0));
  MUST(plumb_start(window, &right, 1, 0));
  put();
  MUST(plumb_complete(window));
  MUST(plumb_wait(window));
  EXPECT_EQ(window.load<std::int64_t>(0), value);

  MUST(plumb_fence(window, 0));
  put();
  MUST(plumb_fence(window, PLUMB_NO_SUCCEED));
  EXPECT_EQ(window.load<std::int64_t>(0), value);
}

// More than a mailbox holds, and in a large job from more ranks than it has lanes.
TEST(SignalCounters, EveryRankStreamsToOne) {
  constexpr std::int64_t kEach = 300;
  const Locked window(Flavor::created_on_malloc, ranks * kEach * 8,
                      "plumb_signals=" + std::to_string(ranks));
  for (std::int64_t i = 0; i < kEach; ++i) {
    const std::int64_t cell = me * kEach + i;
    MUST(plumb_put_signal(window, 0, 8 * cell, &cell, sizeof cell, me, 1));
    if (i % 50 == 49) MUST(plumb_flush(window, 0));
  }
  for (std::int64_t cell = 0; me == 0 && cell < ranks * kEach; ++cell) {
    MUST(plumb_signal_wait(window, static_cast<int>(cell / kEach), cell % kEach + 1));
    ASSERT_EQ(window.load<std::int64_t>(8 * cell), cell);
  }
}

// Rank 0 stays out of plumb until its own memory shows the answer.
TEST_P(Signals, ArriveWithNoFurtherCallAndWakeASleeper) {
  if (ranks == 1) return;
  constexpr std::int64_t kBytes = 3'000'000;
  const Exposed window(GetParam(), kBytes, "plumb_locks=deferred");
  const Data data = pattern(kBytes, 1);
  unsigned char answer = 0;
  for (const std::int64_t bytes : {std::int64_t{0}, std::int64_t{8}, kBytes}) {
    ++answer;
    if (me == 0) {
      dawdle();
      MUST(plumb_lock(window, 1, PLUMB_SHARED, 0));
      MUST(plumb_put_signal(window, 1, window.at(1, 0), data.data(), bytes, kData, 1));
      while (__atomic_load_n(window.base(), __ATOMIC_ACQUIRE) != answer) std::this_thread::yield();
      MUST(plumb_unlock(window, 1));
    } else if (me == 1) {
      MUST(plumb_signal_wait(window, kData, answer));
      EXPECT_EQ(std::memcmp(window.base(), data.data(), bytes), 0);
      MUST(plumb_lock(window, 0, PLUMB_SHARED, 0));
      MUST(plumb_accumulate(window, 0, window.at(0, 0), &answer, 1, PLUMB_BYTE, PLUMB_REPLACE));
      MUST(plumb_unlock(window, 0));
    }
  }
}

TEST_P(Signals, ARefusedCallChangesNothing) {
  const Exposed window(GetParam(), 64, "plumb_signals = 3");
  const Data data = pattern(64, 1);
  const auto put = [&](std::int64_t byte, int signal, std::int64_t amount) {
    return plumb_put_signal(window, right, window.at(right, byte), data.data(), 64, signal, amount);
  };
  REFUSED(put(0, 0, 1), PLUMB_ERR_SYNC, "no epoch");
  REFUSED(plumb_signal(window, right, 0, 1), PLUMB_ERR_SYNC, "no epoch");
  MUST(plumb_lock_all(window, 0));
  MUST(plumb_put(window, right, window.at(right, 0), "", 1));  // Opens the hot paths.
  MUST(plumb_flush_all(window));
  std::int64_t count = 7;
  for (const int signal : {-1, 3, std::numeric_limits<int>::max()}) {
    REFUSED(put(0, signal, 1), PLUMB_ERR_ARGUMENT, "it has 3", "plumb_signals");
    REFUSED(plumb_signal(window, right, signal, 1), PLUMB_ERR_ARGUMENT);
    REFUSED(plumb_signal_wait(window, signal, 0), PLUMB_ERR_ARGUMENT);
    REFUSED(plumb_signal_count(window, signal, &count), PLUMB_ERR_ARGUMENT);
  }
  for (const std::int64_t amount : {0, -1}) {
    REFUSED(put(0, 0, amount), PLUMB_ERR_ARGUMENT, "at least 1");
    REFUSED(plumb_signal(window, right, 0, amount), PLUMB_ERR_ARGUMENT, "at least 1");
  }
  REFUSED(window.flushed(put(1 << 20, 0, 1)), PLUMB_ERR_RANGE);
  REFUSED(plumb_put_signal(window, right, window.at(right, 0), nullptr, 8, 0, 1),
          PLUMB_ERR_ARGUMENT);
  REFUSED(plumb_put_signal(window, right, window.at(right, 0), data.data(), -1, 0, 1),
          PLUMB_ERR_SIZE);
  REFUSED(plumb_signal(window, ranks, 0, 1), PLUMB_ERR_RANK);
  MUST(plumb_unlock_all(window));
  barrier();
  EXPECT_EQ(count, 7);
  EXPECT_EQ(count_of(window, 0), 0);
  EXPECT_TRUE(same_bytes(window.base(), Data(64)));
}

TEST(SignalCounters, AWaitForAnyGivesTheFirstThatIsThere) {
  const Locked window(Flavor::created_on_malloc, 0, "plumb_signals=1000");
  const std::array signals{5, 999, 0};
  const std::array<std::int64_t, 3> counts{1, 2, 1};
  int which = -1;
  MUST(plumb_signal(window, right, 999, 1));
  MUST(plumb_signal(window, right, 0, 1));
  MUST(plumb_signal_wait_any(window, signals.data(), counts.data(), 3, &which));
  EXPECT_EQ(which, 2);
  window.settle();
  MUST(plumb_signal(window, right, 999, 1));
  window.settle();
  MUST(plumb_signal_wait_any(window, signals.data(), counts.data(), 3, &which));
  EXPECT_EQ(which, 1);
  REFUSED(plumb_signal_wait_any(window, signals.data(), counts.data(), 0, &which), PLUMB_ERR_SIZE);
  REFUSED(plumb_signal_wait_any(window, nullptr, counts.data(), 3, &which), PLUMB_ERR_ARGUMENT);
  REFUSED(plumb_signal_wait_any(window, signals.data(), counts.data(), 3, nullptr),
          PLUMB_ERR_ARGUMENT);
}

TEST(SignalCounters, StopAtTheirHighest) {
  constexpr std::int64_t kHighest = std::numeric_limits<std::int64_t>::max();
  const Locked window(Flavor::allocated, 0);
  MUST(plumb_signal(window, right, 0, kHighest - 1));
  window.settle();
  EXPECT_EQ(count_of(window, 0), kHighest - 1);
  barrier();
  for (const std::int64_t amount : {std::int64_t{5}, kHighest, kHighest, std::int64_t{1}}) {
    MUST(plumb_signal(window, right, 0, amount));
    window.settle();
    EXPECT_EQ(count_of(window, 0), kHighest);
  }
}

TEST(SignalCounters, TheirNumberIsFixedAndEqual) {
  EXPECT_EQ(info_value(Exposed(Flavor::allocated, 8), "plumb_signals"), "16");
  const Locked none(Flavor::allocated, 8, "plumb_signals=0");
  MUST(plumb_window_set_info(none, "plumb_signals=4"));
  EXPECT_EQ(info_value(none, "plumb_signals"), "0");
  REFUSED(plumb_put_signal(none, right, 0, "1234567", 8, 0, 1), PLUMB_ERR_ARGUMENT, "it has 0");

  plumb_window window{};
  const auto make = [&](const char* info) {
    return plumb_window_allocate(world, 8, 0, info, nullptr, &window);
  };
  for (const char* bad : {"plumb_signals=-1", "plumb_signals=many", "plumb_signals=1048577"}) {
    REFUSED(make(me == 0 ? bad : ""), PLUMB_ERR_SETTING, "from 0 to 1048576");
  }
  if (ranks > 1) {
    REFUSED(make(me == 0 ? "plumb_signals=2" : ""), PLUMB_ERR_SETTING, "is 2", "16");
  }
}

ON_EACH_FLAVOR(SignalThreads);

TEST_P(SignalThreads, EachPassesItsOwnData) {
  constexpr int kThreads = 3;
  constexpr std::int64_t kSlot = 20'000;
  const Locked window(GetParam(), kThreads * kSlot);
  const auto play = [&](int thread) {
    for (int round = 0; round < 30; ++round) {
      const std::int64_t bytes = round % 3 == 0 ? kSlot : 100;
      const Data data = pattern(bytes, round + thread);
      MUST(plumb_signal_wait(window, kThreads + thread, round));
      MUST(plumb_put_signal(window, right, window.at(right, thread * kSlot), data.data(), bytes,
                            thread, 1));
      MUST(plumb_signal_wait(window, thread, round + 1));
      EXPECT_TRUE(same_bytes(window.base() + thread * kSlot, data));
      MUST(plumb_signal(window, left, kThreads + thread, 1));
      MUST(plumb_flush_local(window, right));
    }
  };
  std::vector<std::jthread> threads;
  threads.reserve(kThreads);
  for (int thread = 0; thread < kThreads; ++thread) threads.emplace_back(play, thread);
}

}  // namespace
}  // namespace plumb::test
