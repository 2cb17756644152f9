#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <fstream>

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

}  // namespace plumb::test
