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

TEST(CallerExchange, OfALargeJobGathersInSlicesAndKeepsWhatIsWanted) {
  constexpr int kRanks = 100'000;
  ByteString mine(200);
  for (std::size_t i = 0; i < mine.size(); ++i) mine[i] = static_cast<std::byte>(i);
  std::size_t largest = 0;
  const auto all_alike = exchange_over(5, kRanks, [&largest](ConstBytes own, Bytes all) {
    largest = std::max(largest, all.size());
    for (auto next = all.begin(); next != all.end();)
      next = std::copy(own.begin(), own.end(), next);
    return Status();
  });
  std::vector<int> taken;
  const Status status = all_alike->gather(
      mine, [](int rank) { return rank % 50'000 == 7; },
      [&](int rank, ConstBytes bytes) {
        taken.push_back(rank);
        EXPECT_EQ(ByteString(bytes.begin(), bytes.end()), mine);
      });
  EXPECT_TRUE(status.ok());
  EXPECT_EQ(taken, (std::vector{7, 50'007}));
  EXPECT_LE(largest, 3 * kMiB);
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
