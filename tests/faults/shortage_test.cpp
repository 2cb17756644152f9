// Descriptors, mappings, memory or threads run out on one rank.

#include <dirent.h>
#include <gmock/gmock.h>
#include <malloc.h>
#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <optional>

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

// Leaves the heap without a free byte, and `room` bytes of address space for all else.
class Squeeze {
 public:
  explicit Squeeze(std::size_t room) {
    std::size_t pages = 0;
    std::ifstream("/proc/self/statm") >> pages;
    const std::size_t used = pages * static_cast<std::size_t>(::getpagesize());
    limit_address_space(used);
    for (std::size_t bytes = 4096; bytes >= sizeof hoard_; bytes -= sizeof hoard_) {
      while (void* block = std::malloc(bytes)) {
        *static_cast<void**>(block) = std::exchange(hoard_, block);
      }
    }
    limit_address_space(used + room);
  }
  Squeeze(const Squeeze&) = delete;
  Squeeze& operator=(const Squeeze&) = delete;
  ~Squeeze() {
    limit_address_space(RLIM_INFINITY);
    while (hoard_ != nullptr) std::free(std::exchange(hoard_, *static_cast<void**>(hoard_)));
  }

 private:
  static void limit_address_space(rlim_t bytes) {
    const rlimit limit{bytes, RLIM_INFINITY};
    if (::setrlimit(RLIMIT_AS, &limit) != 0) std::abort();
  }

  void* hoard_ = nullptr;  // A list, linked through its blocks.
};

TEST_P(Shortage, OfHeapFailsACallOnAllRanksOrOnNone) {
  run_job({.ranks = 2, .transports = GetParam()}, [](Rank& rank) {
    rank.join();
    const auto make_window = [&] {
      Cells cells;
      const plumb_status made = cells.make(rank, Flavor::allocated);
      return made != PLUMB_OK ? made : plumb_window_free(&cells.window);
    };
    const auto join_again = [&] {
      const plumb_team first = rank.team;
      const plumb_status joined = rank.try_join();
      plumb_team second = std::exchange(rank.team, first);
      return joined != PLUMB_OK ? joined : plumb_team_free(&second);
    };
    for (const auto& call : std::array<std::function<plumb_status()>, 2>{make_window, join_again}) {
      std::array<int, 2> outcomes{};
      for (std::size_t room = 0; room < 3 << 20; room += 64 << 10) {
        ++outcomes.at(fails_together(rank, 1, [&] {
          std::optional<Squeeze> squeeze;
          // No message may reach the agent before the call has begun: see the next test.
          if (rank.me == 1) {
            squeeze.emplace(room);
            rank.announce_sleep();
          } else {
            rank.await_sleep_of(1);
          }
          return call();
        }));
        MUST(call());
      }
      EXPECT_THAT(outcomes, testing::Each(testing::Gt(0)));
    }
    exercise(rank);
  });
}

TEST(AgentShortage, OfHeapEndsTheRankWithTheReason) {
  const JobResult result =
      run_job({.ranks = 2, .transports = "tcp,self", .deaths = 1}, [](Rank& rank) {
        ::mallopt(M_ARENA_MAX, 1);  // So the agent has no heap of its own.
        rank.join();
        Cells cells;
        MUST(cells.make(rank, Flavor::allocated));
        if (rank.me == 1) {
          ::signal(SIGABRT, [](int) { Rank::die(); });
          const Squeeze squeeze(0);
          rank.announce_sleep();
          while (true) ::pause();
        }
        rank.await_sleep_of(1);
        std::vector<char> letter(1 << 16);
        plumb_broadcast(rank.team, 0, letter.data(), std::ssize(letter));
        EXPECT_EQ(plumb_barrier(rank.team), PLUMB_ERR_PEER);
      });
  EXPECT_THAT(result.errors, testing::HasSubstr("plumb: out of memory while serving a peer"));
}

INSTANTIATE_TEST_SUITE_P(, Shortage, testing::ValuesIn(kTransportSets), set_name);

}  // namespace
}  // namespace plumb::test
