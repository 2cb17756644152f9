// Descriptors, mappings or threads run out on one rank.

#include <dirent.h>
#include <gmock/gmock.h>
#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "tests/faults/injection.hpp"
#include "tests/faults/workload.hpp"

namespace plumb::test {
namespace {

// Descriptors, and mappings of plumb's shared memory.
std::pair<int, int> resources_held() {
  std::pair<int, int> held;
  DIR* const folder = ::opendir("/proc/self/fd");
  while (::readdir(folder) != nullptr) ++held.first;
  ::closedir(folder);
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    held.second += line.find("memfd:plumb") != std::string::npos ? 1 : 0;
  }
  return held;
}

// Makes a collective call, which may fail, but then on all ranks and with the reason on `victim`.
// Returns whether it failed.
bool fails_together(Rank& rank, int victim, const std::function<plumb_status()>& call) {
  const bool failed = call() != PLUMB_OK;
  const std::string reason = failed ? plumb_last_error() : "it succeeded here";
  EXPECT_THAT(rank.gather(failed), testing::Each(failed)) << reason;
  if (failed && rank.me == victim) {
    EXPECT_THAT(reason, testing::HasSubstr("ulimit"));
  }
  return failed;
}

// Starts up and makes a window of each flavor, while the victim's `nth` acquisition fails.
void start_with_one_failure(Rank& rank, int victim, std::int64_t nth) {
  const auto before = resources_held();
  if (rank.me == victim) fail_acquisition(nth);
  const auto succeeds_by_the_second_try = [&](const std::function<plumb_status()>& call) {
    if (!fails_together(rank, victim, call)) return;
    MUST(call());
  };

  succeeds_by_the_second_try([&] { return rank.try_join(); });
  std::array<Cells, kFlavors.size()> windows;
  for (std::size_t i = 0; i < windows.size(); ++i) {
    succeeds_by_the_second_try([&] { return windows[i].make(rank, kFlavors[i]); });
  }
  plumb_window dynamic{};
  succeeds_by_the_second_try(
      [&] { return plumb_window_create_dynamic(rank.team, nullptr, &dynamic); });
  if (rank.me == victim) {
    fail_acquisition(0);
    rank.report(failed_acquisition() != nullptr);
  }

  SCOPED_TRACE(failed_acquisition() != nullptr ? failed_acquisition() : "no failure here");
  for (Cells& cells : windows) {
    exercise(rank, cells);
    MUST(plumb_window_free(&cells.window));
  }
  MUST(plumb_window_free(&dynamic));
  MUST(plumb_team_free(&rank.team));
  EXPECT_EQ(resources_held(), before);
}

using Shortage = EachTransportSet;

TEST_P(Shortage, AtEachCallOfStartUpAndWindowCreation) {
  // Rank 0 makes the shared memory, and the others open it.
  for (const int victim : {0, 1}) {
    std::int64_t nth = 0;
    for (bool reached = true; reached && !HasFailure();) {
      SCOPED_TRACE(testing::Message() << "call " << ++nth << " of rank " << victim);
      reached =
          run_job({.ranks = 2, .transports = GetParam(), .timeout = "200ms"}, [&](Rank& rank) {
            start_with_one_failure(rank, victim, nth);
          }).reported != 0;
    }
    EXPECT_GT(nth, 5);
  }
}

TEST_P(Shortage, OfDescriptorsThatLastsIsSurvivedByPeersThatHaveNotTalkedYet) {
  run_job({.ranks = 4, .transports = GetParam()}, [](Rank& rank) {
    rank.join();
    std::vector<int> hoard;
    if (rank.me == 0) {
      const rlimit few{128, 128};
      ASSERT_EQ(::setrlimit(RLIMIT_NOFILE, &few), 0);
      while (hoard.emplace_back(::dup(STDERR_FILENO)) >= 0) {
      }
    }
    Cells cells;
    const bool failed =
        fails_together(rank, 0, [&] { return cells.make(rank, Flavor::allocated); });
    for (const int fd : hoard) ::close(fd);
    EXPECT_EQ(cells.window.id == 0, failed);
    MUST(plumb_window_free(&cells.window));
    rank.meet();
    exercise(rank);
  });
}

TEST_P(Shortage, OfThreadsFailsTheWindowThatNeedsTheAgent) {
  run_job({.transports = GetParam()}, [](Rank& rank) {
    pthread_attr_t usual;
    pthread_attr_t impossible;
    ::pthread_getattr_default_np(&usual);
    ::pthread_attr_init(&impossible);
    ::pthread_attr_setstacksize(&impossible, std::size_t{1} << 60);
    rank.join();
    if (rank.me == 1) ::pthread_setattr_default_np(&impossible);
    EXPECT_TRUE(fails_together(rank, 1, [&] { return Cells().make(rank, Flavor::created); }));
    ::pthread_setattr_default_np(&usual);
    exercise(rank);
  });
}

INSTANTIATE_TEST_SUITE_P(, Shortage, testing::ValuesIn(kTransportSets), set_name);

}  // namespace
}  // namespace plumb::test
