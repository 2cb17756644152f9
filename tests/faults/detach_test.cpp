// A dynamic window's region is detached while other ranks hold a fabric's key to it.

#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <thread>

#include "tests/faults/workload.hpp"

namespace plumb::test {
namespace {

using namespace std::chrono_literals;

// Rank 0 has attached a region, and each other rank has put to it once.
struct KeyHolders {
  static constexpr std::int64_t kBytes = 256 * 1024;

  explicit KeyHolders(Rank& rank) : memory(kBytes, static_cast<char>(rank.me)) { open(rank); }

  void open(Rank& rank) {
    rank.join();
    MUST(plumb_window_create_dynamic(rank.team, nullptr, &window));
    MUST(plumb_window_attach(window, memory.data(), kBytes));
    MUST(plumb_lock_all(window, PLUMB_NO_CHECK));
    region = rank.gather(reinterpret_cast<std::intptr_t>(memory.data()))[0];
    if (rank.me != 0) {
      MUST(put_and_flush(8));
    }
    rank.meet();
  }

  plumb_status put_and_flush(std::int64_t bytes) {
    const plumb_status status = plumb_put(window, 0, region, memory.data(), bytes);
    return status != PLUMB_OK ? status : plumb_flush(window, 0);
  }

  std::vector<char> memory;
  std::int64_t region = 0;
  plumb_window window{};
};

using Detach = EachTransportSet;

TEST_P(Detach, WaitsForAHolderThatIsStopped) {
  run_job({.transports = GetParam()}, [](Rank& rank) {
    KeyHolders job(rank);
    if (rank.me == 0) {
      rank.stop(2);
      std::atomic<bool> resumed = false;
      const std::jthread later([&] {
        std::this_thread::sleep_for(200ms);
        resumed = true;
        rank.resume(2);
      });
      MUST(plumb_window_detach(job.window, job.memory.data()));
      EXPECT_TRUE(resumed);
    }
    rank.meet();  // The holders wait outside plumb.
    if (rank.me != 0) {
      EXPECT_EQ(job.put_and_flush(8), PLUMB_ERR_RANGE);
      EXPECT_EQ(job.put_and_flush(KeyHolders::kBytes), PLUMB_ERR_RANGE);
    }
    rank.meet();
  });
}

TEST_P(Detach, OutlivesAHolderThatIsKilled) {
  run_job({.transports = GetParam(), .timeout = "400ms", .deaths = 1}, [](Rank& rank) {
    KeyHolders job(rank);
    if (rank.me == 2) Rank::die();
    rank.await_end_of(2);
    if (rank.me == 0) {
      MUST(plumb_window_detach(job.window, job.memory.data()));
    }
  });
}

// A stale key would break the connection, and a late put would meet the closed pages.
TEST_P(Detach, InAStreamOfPutsGivesOnlyRangeErrors) {
  run_job({.transports = GetParam()}, [](Rank& rank) {
    KeyHolders job(rank);
    void* pages =
        ::mmap(nullptr, KeyHolders::kBytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ASSERT_NE(pages, MAP_FAILED);
    const std::int64_t flag = job.region + KeyHolders::kBytes - 1;
    job.region = rank.gather(reinterpret_cast<std::intptr_t>(pages))[0];
    if (rank.me == 0) {
      for (int round = 0; round < 20; ++round) {
        ASSERT_EQ(::mprotect(pages, KeyHolders::kBytes, PROT_READ | PROT_WRITE), 0);
        MUST(plumb_window_attach(job.window, pages, KeyHolders::kBytes));
        // The second put to land had a key.
        for (int puts = 0; puts < 3; ++puts) {
          while (std::atomic_ref(*static_cast<char*>(pages)).exchange(0) == 0) {
            MUST(plumb_sync(job.window));
          }
        }
        MUST(plumb_window_detach(job.window, pages));
        ASSERT_EQ(::mprotect(pages, KeyHolders::kBytes, PROT_NONE), 0);
      }
      std::atomic_ref(job.memory.back()).store(1);
    }
    for (char done = rank.me == 0 ? 1 : 0, turn = 0; done == 0; turn ^= 1) {
      const plumb_status status = job.put_and_flush(turn == 0 ? 8 : KeyHolders::kBytes);
      ASSERT_TRUE(status == PLUMB_OK || status == PLUMB_ERR_RANGE) << plumb_last_error();
      MUST(plumb_get(job.window, 0, flag, &done, 1));
      MUST(plumb_flush(job.window, 0));
    }
    rank.meet();
  });
}

INSTANTIATE_TEST_SUITE_P(Fabrics, Detach, testing::ValuesIn(kFabricSets), set_name);

}  // namespace
}  // namespace plumb::test
