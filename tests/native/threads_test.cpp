// Threads that call plumb at the same time.

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <functional>
#include <thread>

#include "harness.hpp"

namespace plumb::test {
namespace {

constexpr int kThreads = 4;

void on_each_thread(const std::function<void(int)>& work) {
  std::array<std::jthread, kThreads> threads;
  for (int i = 0; i < kThreads; ++i) threads[i] = std::jthread(work, i);
}

ON_EACH_FLAVOR(Threads);

TEST_P(Threads, PutFlushAndGetUnderOneLock) {
  constexpr std::int64_t kShare = 40'000;
  const Locked window(GetParam(), kThreads * kShare);
  on_each_thread([&](int thread) {
    for (int round = 0; round < 20; ++round) {
      const Data sent = pattern(round % 5 == 0 ? kShare - 1 : 1 + round, round * kThreads + thread);
      Data back(sent.size());
      const std::int64_t offset = window.at(right, thread * kShare + 1);
      MUST(plumb_put(window, right, offset, sent.data(), std::ssize(sent)));
      MUST(thread % 2 == 0 ? plumb_flush(window, right) : plumb_flush_all(window));
      const plumb_layout all = plumb_contiguous(std::ssize(back), PLUMB_BYTE);
      plumb_request request{};
      MUST(plumb_get_layout(window, right, offset, all, back.data(), all, &request));
      MUST(round % 2 == 0 ? plumb_request_wait(&request) : plumb_flush_local(window, right));
      EXPECT_TRUE(same_bytes(back.data(), sent));
    }
  });
}

TEST_P(Threads, AtomicsLoseNoUpdate) {
  constexpr int kRounds = 50;
  const std::vector<int> ones(300, 1);
  const Locked window(GetParam(), 300 * sizeof(int));
  on_each_thread([&](int /*thread*/) {
    int last = -1;
    for (int round = 0; round < kRounds; ++round) {
      int seen = 0;
      MUST(plumb_accumulate(window, 0, window.at(0, 0), ones.data(), 300, PLUMB_INT32, PLUMB_SUM));
      MUST(plumb_fetch_and_op(window, 0, window.at(0, 0), ones.data(), &seen, PLUMB_INT32,
                              PLUMB_SUM));
      MUST(plumb_flush(window, 0));
      EXPECT_GT(seen, std::exchange(last, seen) + 1);
    }
  });
  window.settle();
  const int each = me == 0 ? kRounds * kThreads * ranks : 0;
  EXPECT_EQ(window.load<int>(0), 2 * each);
  EXPECT_EQ(window.load<int>(299 * sizeof(int)), each);
}

TEST_P(Threads, EachLocksAnotherRank) {
  constexpr int kRounds = 20;
  const Exposed window(GetParam(), 64);
  on_each_thread([&](int thread) {
    const int one = 1;
    for (int rank = thread; rank < ranks; rank += kThreads) {
      for (int round = 0; round < kRounds; ++round) {
        MUST(plumb_lock(window, rank, round % 2 == 0 ? PLUMB_EXCLUSIVE : PLUMB_SHARED, 0));
        MUST(plumb_accumulate(window, rank, window.at(rank, 0), &one, 1, PLUMB_INT32, PLUMB_SUM));
        MUST(plumb_unlock(window, rank));
      }
    }
  });
  MUST(plumb_fence(window, 0));
  EXPECT_EQ(window.load<int>(0), kRounds * ranks);
}

TEST(ThreadsApart, MakeTheirOwnTeamsWindowsAndLayouts) {
  std::array<plumb_team, kThreads> teams{};
  for (plumb_team& team : teams) MUST(plumb_team_split(world, 0, 0, &team));
  on_each_thread([&](int thread) {
    for (int round = 0; round < 6; ++round) {
      void* base = nullptr;
      void* memory = nullptr;
      plumb_window window{};
      plumb_layout layout{};
      if (round % 2 == 0) {
        MUST(plumb_window_allocate(teams[thread], 64, 0, nullptr, &base, &window));
      } else {
        MUST(plumb_alloc(64, 0, nullptr, &memory));
        base = memory;
        MUST(plumb_window_create(teams[thread], base, 64, nullptr, &window));
      }
      MUST(plumb_layout_strided(plumb_contiguous(1, PLUMB_INT32), 2, 8, &layout));
      const std::array sent{thread, me};
      MUST(plumb_fence(window, 0));
      MUST(plumb_put_layout(window, right, 0, layout, sent.data(), plumb_contiguous(2, PLUMB_INT32),
                            nullptr));
      MUST(plumb_layout_free(&layout));
      MUST(plumb_fence(window, 0));
      EXPECT_EQ(static_cast<int*>(base)[0], thread);
      EXPECT_EQ(static_cast<int*>(base)[2], left);
      MUST(plumb_window_free(&window));
      MUST(plumb_free(memory));
    }
    MUST(plumb_team_free(&teams[thread]));
  });
}

// A team's wire-up runs on one thread while another makes a window.
TEST(ThreadsApart, CreateTeamsWhileOthersMakeSharedWindows) {
  const auto relay = [](const void* mine, void* all, std::int64_t bytes, void* team) {
    return static_cast<int>(plumb_all_gather(*static_cast<plumb_team*>(team), mine, all, bytes));
  };
  std::array<plumb_team, kThreads> teams{};
  for (plumb_team& team : teams) MUST(plumb_team_split(world, 0, 0, &team));
  on_each_thread([&](int thread) {
    for (int round = 0; round < 10; ++round) {
      plumb_team team{};
      plumb_window window{};
      void* base = nullptr;
      MUST(plumb_team_create(me, ranks, relay, &teams[thread], &team));
      MUST(plumb_window_allocate_shared(team, 64, 0, nullptr, &base, &window));
      MUST(plumb_fence(window, 0));
      MUST(plumb_put(window, right, 0, &me, sizeof me));
      MUST(plumb_fence(window, 0));
      EXPECT_EQ(*static_cast<int*>(base), left);
      MUST(plumb_window_free(&window));
      MUST(plumb_team_free(&team));
    }
    MUST(plumb_team_free(&teams[thread]));
  });
}

// Every wire-up meets the rank itself. A team of one does so most often.
TEST(ThreadsApart, CreateTeamsOfOneWhileAnotherMakesSharedWindows) {
  const auto copy = [](const void* mine, void* all, std::int64_t bytes, void* /*context*/) {
    std::copy_n(static_cast<const char*>(mine), bytes, static_cast<char*>(all));
    return 0;
  };
  std::atomic<bool> done = false;
  on_each_thread([&](int thread) {
    for (int round = 0; thread == 0 && round < 100; ++round) {
      plumb_window window{};
      void* base = nullptr;
      MUST(plumb_window_allocate_shared(world, 64, 0, nullptr, &base, &window));
      MUST(plumb_window_free(&window));
    }
    if (thread == 0) done = true;
    for (plumb_team team{}; thread == 1 && !done; std::this_thread::yield()) {
      MUST(plumb_team_create(0, 1, copy, nullptr, &team));
      EXPECT_EQ(plumb_team_rank(team), 0);
      MUST(plumb_team_free(&team));
    }
  });
}

// Runs `calls` while other threads put to the right, with no flush. Returns false if the calls did
// not end before those threads gave up, after both a long time and many puts.
bool ends_amid_puts(plumb_window window, std::int64_t bytes, const std::function<void()>& calls) {
  constexpr int kManyPuts = 5000;
  const auto late = std::chrono::steady_clock::now() + std::chrono::seconds(2);
  const Data block = pattern(bytes, 1);
  std::atomic<int> puts = 0;
  std::atomic<bool> done = false;
  std::atomic<bool> gave_up = false;
  on_each_thread([&](int thread) {
    if (thread == 0) {
      while (puts < 50) std::this_thread::yield();
      calls();
      done = true;
    }
    while (!done && !gave_up) {
      MUST(plumb_put(window, right, thread * bytes, block.data(), bytes));
      if (++puts > kManyPuts && std::chrono::steady_clock::now() > late) gave_up = true;
    }
  });
  MUST(plumb_flush(window, right));
  return !gave_up;
}

TEST(ThreadsApart, S43CompletionWaitsOnlyForWhatWasIssuedBefore) {
  constexpr std::int64_t kBlock = 64 << 10;
  const Locked window(Flavor::created_on_malloc, kThreads * kBlock);
  const plumb_layout one_int = plumb_contiguous(1, PLUMB_INT32);
  for (int round = 0; me == 0 && round < 24; ++round) {
    int back = -1;
    EXPECT_TRUE(ends_amid_puts(window, kBlock, [&] {
      MUST(plumb_put(window, right, 0, &round, sizeof round));
      if (round % 2 == 0) MUST(plumb_flush_local(window, right));
      MUST(round % 4 < 2 ? plumb_flush(window, right) : plumb_flush_all(window));
      plumb_request request{};
      MUST(plumb_get_layout(window, right, 0, one_int, &back, one_int, &request));
      MUST(plumb_request_wait(&request));
    }));
    EXPECT_EQ(back, round);
  }
  window.settle();
}

// An origin unmaps what its target has detached, but never what another of its threads is using.
TEST(ThreadsApart, MappedRegionsComeAndGoWhileOthersAccess) {
  constexpr std::int64_t kShare = 1 << 20;
  const Locked window(Flavor::dynamic_on_heap, kThreads * kShare);
  std::atomic<bool> done = false;
  on_each_thread([&](int thread) {
    for (int round = 0; thread == 0 && round < 20; ++round) {
      std::vector<void*> regions(ranks);
      MUST(plumb_alloc(4 * kShare, 0, nullptr, &regions[me]));
      MUST(plumb_window_attach(window, regions[me], 4 * kShare));
      MUST(plumb_all_gather(world, &regions[me], regions.data(), sizeof(void*)));
      MUST(plumb_put(window, right, address_of(regions[right]), &round, sizeof round));
      window.settle();
      EXPECT_EQ(*static_cast<int*>(regions[me]), round);
      MUST(plumb_window_detach(window, regions[me]));
      MUST(plumb_free(regions[me]));
    }
    if (thread == 0) done = true;
    const Data sent = pattern(thread == 1 ? kShare / 16 : 8, thread);
    const std::int64_t offset = window.at(right, thread * kShare);
    for (Data back(sent.size()); !done; std::this_thread::yield()) {
      MUST(plumb_put(window, right, offset, sent.data(), std::ssize(sent)));
      MUST(plumb_flush(window, right));
      MUST(plumb_get(window, right, offset, back.data(), std::ssize(back)));
      MUST(plumb_flush(window, right));
      EXPECT_TRUE(same_bytes(back.data(), sent));
    }
  });
}

TEST(ThreadsApart, AttachAndDetachWhileOthersAccess) {
  const Locked window(Flavor::dynamic_on_malloc, 64);
  const int one = 1;
  on_each_thread([&](int thread) {
    for (int round = 0; round < 50; ++round) {
      if (thread % 2 == 0) {
        Data region(32);
        MUST(plumb_window_attach(window, region.data(), 32));
        MUST(plumb_window_detach(window, region.data()));
      } else {
        MUST(plumb_accumulate(window, right, window.at(right, 0), &one, 1, PLUMB_INT32, PLUMB_SUM));
        MUST(plumb_flush(window, right));
      }
    }
  });
  window.settle();
  EXPECT_EQ(window.load<int>(0), 50 * kThreads / 2);
}

}  // namespace
}  // namespace plumb::test
