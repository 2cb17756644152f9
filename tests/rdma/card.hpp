#pragma once

#include <gtest/gtest.h>

#include <chrono>
#include <cstdint>
#include <fstream>
#include <thread>

namespace plumb::test {

// The most data that one of the card's packets carries.
inline constexpr std::int64_t kCardMtu = 4096;

// Both ranks use the one card, so this counts both directions.
inline std::int64_t packets_sent() {
  std::int64_t count = -1;
  std::ifstream("/sys/class/infiniband/rxe0/ports/1/hw_counters/sent_pkts") >> count;
  EXPECT_GE(count, 0) << "there is no card; run this under tests/rdma/guest";
  return count;
}

// The kernel refreshes the count once per tick at most, so one that is too low may only be stale.
inline testing::AssertionResult card_has_carried(std::int64_t bytes, std::int64_t packets_before) {
  std::int64_t packets = 0;
  for (int tries = 0; tries < 100; ++tries) {
    packets = packets_sent() - packets_before;
    if (packets > bytes / kCardMtu) return testing::AssertionSuccess();
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return testing::AssertionFailure() << packets << " packets cannot hold " << bytes << " bytes";
}

}  // namespace plumb::test
