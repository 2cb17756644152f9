#include <gtest/gtest.h>
#include <pthread.h>

#include <algorithm>
#include <thread>

#include "bootstrap/exchange.hpp"

namespace plumb::core {
namespace {

using Gathered = Result<std::vector<ByteString>>;

// What each rank gets, with a thread per rank and an all-gather through memory.
std::vector<Gathered> gather_on_threads(const std::vector<ByteString>& contributions) {
  const int size = static_cast<int>(contributions.size());
  std::vector<ConstBytes> offered(contributions.size());
  std::vector<Gathered> results(contributions.size(), fail(Code::system, "no result"));
  // std::barrier throws now and then under qemu-sparc64, where its futex call gives EFAULT.
  pthread_barrier_t together;
  ::pthread_barrier_init(&together, nullptr, size);
  const auto run_rank = [&](int rank) {
    const auto exchange = exchange_over(rank, size, [&](ConstBytes mine, Bytes all) {
      offered[rank] = mine;
      ::pthread_barrier_wait(&together);
      auto next = all.begin();
      for (const ConstBytes theirs : offered) {
        EXPECT_EQ(theirs.size() * offered.size(), all.size());
        next = std::copy(theirs.begin(), theirs.end(), next);
      }
      ::pthread_barrier_wait(&together);
      return Status();
    });
    results[rank] = exchange->all_gather(contributions[rank]);
  };
  std::vector<std::thread> threads;
  threads.reserve(contributions.size());
  for (int rank = 0; rank < size; ++rank) threads.emplace_back(run_rank, rank);
  for (std::thread& thread : threads) thread.join();
  ::pthread_barrier_destroy(&together);
  return results;
}

TEST(CallerExchange, GathersContributionsOfAnyLengths) {
  const std::vector<ByteString> uneven{ByteString(3, std::byte{1}), ByteString(),
                                       ByteString(kMaxContribution, std::byte{2})};
  for (const auto& contributions : {uneven, std::vector<ByteString>(2)}) {
    for (const Gathered& result : gather_on_threads(contributions)) {
      ASSERT_TRUE(result.ok());
      EXPECT_EQ(*result, contributions);
    }
  }
}

TEST(CallerExchange, OneContributionPastTheLimitFailsEveryRank) {
  for (const Gathered& result : gather_on_threads({{}, ByteString(kMaxContribution + 1)})) {
    EXPECT_EQ(result.status().code(), Code::limit);
    EXPECT_TRUE(result.status().message().starts_with("rank 1 "));
  }
}

TEST(CallerExchange, NoticesAnAllGatherThatFailsOrDoesNothing) {
  const ByteString mine(5);
  const auto failing = exchange_over(0, 2, [](auto, auto) { return fail(Code::system, "no"); });
  EXPECT_EQ(failing->all_gather(mine).status().message(), "no");
  const auto idle = exchange_over(0, 2, [](auto, auto) { return Status(); });
  EXPECT_EQ(idle->all_gather(mine).status().code(), Code::argument);
}

}  // namespace
}  // namespace plumb::core
