#include "base/report.hpp"

#include <gtest/gtest.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <thread>

#include "base/descriptor.hpp"

namespace plumb::core {
namespace {

class AwaitReader : public testing::Test {
 protected:
  void SetUp() override {
    std::array<int, 2> ends{};
    ASSERT_EQ(::pipe(ends.data()), 0);
    reading = Descriptor(ends[0]);
    writing = Descriptor(ends[1]);
    ASSERT_EQ(::write(writing.get(), "x", 1), 1);
  }
  bool has_unread() const {
    pollfd watched{.fd = reading.get(), .events = POLLIN, .revents = 0};
    return ::poll(&watched, 1, 0) == 1;
  }

  Descriptor reading;
  Descriptor writing;
};

TEST_F(AwaitReader, OutlastsOneThatIsLate) {
  const std::jthread reader([this] {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    char byte = 0;
    EXPECT_EQ(::read(reading.get(), &byte, 1), 1);
  });
  await_reader(writing.get());
  EXPECT_FALSE(has_unread());
}

TEST_F(AwaitReader, GivesUpOnOneThatNeverReads) {
  await_reader(writing.get());
  EXPECT_TRUE(has_unread());
}

}  // namespace
}  // namespace plumb::core
