// A rank talks to more peers than it has descriptors for.

#include <gmock/gmock.h>
#include <sys/resource.h>
#include <unistd.h>

#include <memory>
#include <optional>
#include <thread>

#include "tests/faults/workload.hpp"

namespace plumb::test {
namespace {

// Of these many ranks, these two are no partners in a collective call.
constexpr int kJobRanks = 8;
constexpr int kCaller = 0;
constexpr int kCallee = 3;

// Takes all the descriptors that this process has left.
class DescriptorHoard {
 public:
  DescriptorHoard() {
    const rlimit few{128, 128};
    EXPECT_EQ(::setrlimit(RLIMIT_NOFILE, &few), 0);
    while (taken_.emplace_back(::dup(STDERR_FILENO)) >= 0) {
    }
  }
  DescriptorHoard(const DescriptorHoard&) = delete;
  DescriptorHoard& operator=(const DescriptorHoard&) = delete;
  ~DescriptorHoard() {
    for (const int fd : taken_) ::close(fd);
  }

 private:
  std::vector<int> taken_;
};

void expect_refusal(plumb_status status) {
  EXPECT_EQ(status, PLUMB_ERR_LIMIT);
  EXPECT_THAT(plumb_last_error(),
              testing::AllOf(testing::HasSubstr("rank 3"), testing::HasSubstr("ulimit -n")));
}

void refuse_first_contact(const char* transports, int short_rank) {
  const bool by_tcp = std::string_view(transports).starts_with("tcp");
  run_job({.ranks = kJobRanks, .transports = transports}, [&](Rank& rank) {
    rank.join();
    Cells cells;
    MUST(cells.make(rank, Flavor::created));
    std::optional<DescriptorHoard> hoard;
    if (rank.me == short_rank) hoard.emplace();
    rank.meet();
    const std::int64_t value = 7;
    if (rank.me == kCaller) {
      MUST(plumb_lock_all(cells.window, 0));
      expect_refusal(plumb_put(cells.window, kCallee, 0, &value, sizeof value));
      MUST(plumb_unlock_all(cells.window));
      if (by_tcp) expect_refusal(plumb_lock(cells.window, kCallee, PLUMB_EXCLUSIVE, 0));
      if (by_tcp) expect_refusal(plumb_post(cells.window, &kCallee, 1, 0));
    }
    rank.meet();
    hoard.reset();
    EXPECT_EQ(cells.own[0], 0);
    MUST(plumb_barrier(rank.team));
    exercise(rank, cells);
  });
}

TEST(DescriptorsRunOut, AtTheOriginWhichIsRefusedAndCanTryAgain) {
  for (const char* transports : {"tcp,self", "shm,self"}) refuse_first_contact(transports, kCaller);
}

TEST(DescriptorsRunOut, AtTheTargetWhoseOriginIsRefusedAndCanTryAgain) {
  refuse_first_contact("tcp,self", kCallee);
}

TEST(DescriptorsRunOut, InACollectiveCallWhichWaitsForOne) {
  const JobResult result =
      run_job({.ranks = kJobRanks, .transports = "tcp,self", .timeout = "4s"}, [](Rank& rank) {
        rank.join();
        plumb_team pair{};
        MUST(plumb_team_split(rank.team, rank.me == kCaller || rank.me == kCallee ? 0 : -1, 0,
                              &pair));
        std::jthread relief;
        if (rank.me == kCaller) {
          relief = std::jthread([hoard = std::make_unique<DescriptorHoard>()]() mutable {
            std::this_thread::sleep_for(std::chrono::milliseconds(1200));
            hoard.reset();
          });
        }
        rank.meet();
        if (pair.id != 0) {
          MUST(plumb_barrier(pair));
        }
      });
  EXPECT_THAT(result.errors, testing::HasSubstr("has to wait"));
}

}  // namespace
}  // namespace plumb::test
