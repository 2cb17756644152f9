#pragma once

#include <gtest/gtest.h>
#include <plumb/plumb.h>

#include <chrono>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

// Jobs under a launcher that does not end them when a rank dies: the test forks the ranks, and they
// meet through an all-gather of its own.

namespace plumb::test {

struct Board;

class Rank {
 public:
  Rank(Board& board, int rank, int size) : me(rank), ranks(size), board_(board) {}

  plumb_status try_join();
  void join();

  // These two use only the test's shared memory. They fail if a rank has ended.
  std::vector<std::int64_t> gather(std::int64_t mine);
  void meet() { gather(0); }
  // Returns once `rank`'s process has been reaped.
  void await_end_of(int rank) const;
  // await_sleep_of(rank) returns once that rank has called announce_sleep() and then fallen asleep.
  void announce_sleep() const;
  void await_sleep_of(int rank) const;
  // Ends this process as kill -9 does. The test expects that of it.
  [[noreturn]] static void die();
  // Each returns once the other rank has stopped, may run again, or has ended.
  void stop(int rank) const;
  void resume(int rank) const;
  void kill(int rank) const;

  // Hands a figure to the test.
  void report(std::int64_t figure) const;
  // A rank stays until the others have done, so that no error can depend on its exit or name it.
  void linger() const;

  std::string transports_to(int rank) const;

  const int me;
  const int ranks;
  plumb_team team{};
  std::function<void()> after_each_gather;

 private:
  bool all_gather(const void* mine, void* all, std::size_t bytes);

  Board& board_;
  unsigned round_ = 0;
};

struct JobPlan {
  int ranks = 3;
  std::string transports{};  // PLUMB_TRANSPORTS
  std::string timeout = "10s";
  int deaths = 0;                           // How many ranks must end by SIGKILL.
  std::chrono::milliseconds stop_lasts{0};  // Until a rank that stops itself is resumed.
  bool lingers = true;                      // Otherwise each rank exits as soon as it has done.
};

struct JobResult {
  std::string errors;  // What the ranks wrote to standard error.
  std::int64_t reported = 0;
};

// Fails the test if an expectation fails in a rank, or if the job hangs.
JobResult run_job(const JobPlan& plan, const std::function<void(Rank&)>& body);

// A suite that runs on each set of built-in transports.
class EachTransportSet : public testing::TestWithParam<const char*> {};
inline const std::vector<const char*> kTransportSets{"", "shm,self", "tcp,cma,self", "tcp,self"};
inline const std::vector<const char*> kFabricSets{"ofi,self", "ucx,self"};
std::string set_name(const testing::TestParamInfo<const char*>& info);

#define MUST(call) ASSERT_EQ(call, PLUMB_OK) << plumb_last_error()

}  // namespace plumb::test
