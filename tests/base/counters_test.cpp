#include "base/counters.hpp"

#include <gtest/gtest.h>

#include <set>
#include <thread>
#include <vector>

namespace plumb::core {
namespace {

TEST(Counters, NoThreadsCountIsLost) {
  const std::uint64_t atomics = Counters::total(Counted::atomic);
  const std::uint64_t by_cma = Counters::total(TransportId::cma);
  std::vector<std::thread> threads(4);
  for (std::thread& thread : threads) {
    thread = std::thread([] {
      EXPECT_EQ(Counters::mine_if_made(), nullptr);
      for (int turn = 0; turn < 10'000; ++turn) {
        Counters::mine().count(Counted::atomic, TransportId::cma);
      }
    });
  }
  EXPECT_LE(Counters::total(Counted::atomic), atomics + 40'000);
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(Counters::total(Counted::atomic), atomics + 40'000);
  EXPECT_EQ(Counters::total(TransportId::cma), by_cma + 40'000);
}

TEST(Counters, ThreadsThatFollowEachOtherShareOneSet) {
  const std::uint64_t rounds = Counters::total(Event::rounds);
  std::set<const Counters*> used;
  for (int turn = 0; turn < 20; ++turn) {
    std::thread([&] {
      Counters::mine().count(Event::rounds, 3);
      used.insert(&Counters::mine());
    }).join();
  }
  EXPECT_EQ(used.size(), 1U);
  EXPECT_EQ(Counters::total(Event::rounds), rounds + 60);
}

}  // namespace
}  // namespace plumb::core
