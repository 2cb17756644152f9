// Memory leaves a window just when half of a record has landed in it (S30).

#include <algorithm>
#include <atomic>

#include "tests/faults/injection.hpp"
#include "tests/faults/workload.hpp"

namespace plumb::test {
namespace {

// Rank 0 sends one record's worth of ones, which land in rank 1's zeroes.
class LandingJob {
 public:
  static constexpr std::int64_t kBytes = 400'000;

  explicit LandingJob(Rank& rank) : memory(kBytes, rank.me == 0 ? 1 : 0), rank_(rank) {
    open_windows();
  }

  // Rank 0 stops half way through the record that `begin` causes, while rank 1 runs `withdraw`.
  void interrupt(const std::function<void()>& begin, const std::function<void()>& withdraw) {
    if (rank_.me == 0) {
      pause_sending_after(kBytes / 2, [this] {
        rank_.meet();
        resumed_ = true;
      });
    }
    rank_.meet();
    begin();
    if (rank_.me == 1) {
      while (std::atomic_ref(memory[0]) == 0) MUST(plumb_sync(window));
      withdraw();
      rank_.meet();
    }
    while (rank_.me == 0 && !resumed_) MUST(plumb_sync(window));
  }

  void put() {
    if (rank_.me != 0) return;
    MUST(plumb_put(window, 1, starts[1], memory.data(), kBytes));
  }

  void get() {
    if (rank_.me != 1) return;
    const plumb_layout all = plumb_contiguous(kBytes, PLUMB_BYTE);
    plumb_request request{};  // Keeps the get from waiting for a flush.
    MUST(plumb_get_layout(window, 0, starts[0], all, memory.data(), all, &request));
  }

  std::vector<char> memory;
  std::vector<std::int64_t> starts;
  plumb_window window{};  // Dynamic, with `memory` attached, and under plumb_lock_all().
  plumb_window second{};  // The same, but of this rank alone and in no epoch.

 private:
  void open_windows() {
    plumb_team alone{};
    rank_.join();
    MUST(plumb_team_split(rank_.team, rank_.me, 0, &alone));
    MUST(plumb_window_create_dynamic(rank_.team, nullptr, &window));
    MUST(plumb_window_create_dynamic(alone, nullptr, &second));
    MUST(plumb_window_attach(window, memory.data(), kBytes));
    MUST(plumb_window_attach(second, memory.data(), kBytes));
    MUST(plumb_lock_all(window, PLUMB_NO_CHECK));
    starts = rank_.gather(reinterpret_cast<std::intptr_t>(memory.data()));
  }

  Rank& rank_;
  std::atomic<bool> resumed_ = false;
};

void expect_all_to_land(void (LandingJob::*transfer)()) {
  for (const bool frees : {false, true}) {
    SCOPED_TRACE(frees ? "free" : "detach");
    run_job({.ranks = 2, .transports = "tcp,self"}, [&](Rank& rank) {
      LandingJob job(rank);
      job.interrupt([&] { (job.*transfer)(); },
                    [&] {
                      MUST(frees ? plumb_window_free(&job.second)
                                 : plumb_window_detach(job.second, job.memory.data()));
                    });
      MUST(plumb_flush_all(job.window));
      MUST(plumb_barrier(rank.team));
      EXPECT_EQ(std::count(job.memory.begin(), job.memory.end(), 1), LandingJob::kBytes);
    });
  }
}

TEST(Landing, TheAnswerToAGetIsNotCutShort) { expect_all_to_land(&LandingJob::get); }

TEST(Landing, APutOfAnotherWindowIsNotCutShort) { expect_all_to_land(&LandingJob::put); }

TEST(Landing, APutIntoTheDetachedRegionStopsAndItsOriginIsTold) {
  run_job({.ranks = 2, .transports = "tcp,self"}, [](Rank& rank) {
    LandingJob job(rank);
    job.interrupt([&] { job.put(); },
                  [&] {
                    MUST(plumb_window_detach(job.window, job.memory.data()));
                    std::fill(job.memory.begin(), job.memory.end(), 0);
                  });
    EXPECT_EQ(plumb_flush_all(job.window), rank.me == 0 ? PLUMB_ERR_RANGE : PLUMB_OK);
    MUST(plumb_barrier(rank.team));
    if (rank.me == 1) {
      EXPECT_EQ(std::count(job.memory.begin(), job.memory.end(), 0), LandingJob::kBytes);
      MUST(plumb_window_attach(job.window, job.memory.data(), LandingJob::kBytes));
    }

    // The window serves on.
    MUST(plumb_barrier(rank.team));
    job.put();
    MUST(plumb_flush_all(job.window));
    MUST(plumb_barrier(rank.team));
    EXPECT_EQ(std::count(job.memory.begin(), job.memory.end(), 1), LandingJob::kBytes);
  });
}

}  // namespace
}  // namespace plumb::test
