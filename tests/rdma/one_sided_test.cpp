// Puts and gets that the card carries out alone. Rank 0 is the origin, and rank 1 the target.

#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <fstream>

#include "tests/native/harness.hpp"
#include "tests/rdma/card.hpp"

namespace plumb::test {
namespace {

constexpr int kTarget = 1;
constexpr std::int64_t kBytes = 256 << 10;

// Collective.
std::int64_t from_target(std::int64_t value) {
  MUST(plumb_broadcast(world, kTarget, &value, sizeof value));
  return value;
}

// Keeps every thread of another process stopped. An operation that needs that process never ends,
// and the harness's alarm fails the test.
class Stopped {
 public:
  explicit Stopped(std::int64_t process) : process_(static_cast<pid_t>(process)) {
    EXPECT_EQ(::kill(process_, SIGSTOP), 0);
    while (!holds()) dawdle();
  }
  Stopped(const Stopped&) = delete;
  Stopped& operator=(const Stopped&) = delete;
  ~Stopped() {
    EXPECT_TRUE(holds()) << "something has resumed the target";
    ::kill(process_, SIGCONT);
  }

 private:
  bool holds() const {
    const std::string threads = "/proc/" + std::to_string(process_) + "/task";
    for (const auto& thread : std::filesystem::directory_iterator(threads)) {
      std::string line;
      std::getline(std::ifstream(thread.path() / "stat"), line);
      if (line.find(") T ") == std::string::npos) return false;
    }
    return true;
  }

  pid_t process_;
};

void put_and_get_back(plumb_window window, std::int64_t place, const Data& data) {
  const std::int64_t bytes = std::ssize(data);
  const std::int64_t before = packets_sent();
  Data fetched(data.size());
  MUST(plumb_put(window, kTarget, place, data.data(), bytes));
  MUST(plumb_flush(window, kTarget));
  MUST(plumb_get(window, kTarget, place, fetched.data(), bytes));
  MUST(plumb_flush(window, kTarget));
  EXPECT_TRUE(same_bytes(fetched.data(), data));
  EXPECT_TRUE(card_has_carried(2 * bytes, before));
}

using StoppedTarget = EachFlavor;
INSTANTIATE_TEST_SUITE_P(, StoppedTarget,
                         testing::Values(Flavor::allocated, Flavor::created_on_malloc,
                                         Flavor::dynamic_on_malloc, Flavor::dynamic_on_heap),
                         flavor_name);

TEST_P(StoppedTarget, DelaysNoPutOrGetAfterTheFirst) {
  const Locked window(GetParam(), kBytes);
  const std::int64_t process = from_target(::getpid());
  const Data last = pattern(kBytes, 0);
  if (me == 0) {
    put_and_get_back(window, window.at(kTarget, 0), pattern(8, 1));
    const Stopped stopped(process);
    // More operations than the credits of a stream, which a stopped target would not give back.
    for (int round = 0; round < 20; ++round) {
      put_and_get_back(window, window.at(kTarget, kBytes - 8 - round), pattern(8, round));
    }
    for (const int bytes : {1, 4097, 65536}) {
      put_and_get_back(window, window.at(kTarget, 3), pattern(bytes, bytes));
    }
    put_and_get_back(window, window.at(kTarget, 0), last);
  }
  window.settle();
  EXPECT_TRUE(same_bytes(window.base(), me == kTarget ? last : Data(kBytes)));
}

// A stale key would make the card break the connection, and with it the other region's transfers.
TEST(DetachedRegion, GivesTheRangeErrorAndSparesTheConnection) {
  const Locked window(Flavor::dynamic_on_malloc, kBytes);
  const std::int64_t process = from_target(::getpid());
  Data region(kBytes);
  const std::int64_t place = from_target(address_of(region.data()));

  // The second round's region has the first one's address, and another key.
  for (int round = 0; round < 2; ++round) {
    const Data written = pattern(kBytes, round);
    MUST(plumb_window_attach(window, region.data(), kBytes));
    barrier();
    if (me == 0) put_and_get_back(window, place, written);
    window.settle();
    MUST(plumb_window_detach(window, region.data()));
    barrier();

    if (me == 0) {
      const Data untouched = pattern(kBytes, 9);
      Data buffer = untouched;
      for (const std::int64_t bytes : {std::int64_t{8}, kBytes}) {
        REFUSED(window.flushed(plumb_put(window, kTarget, place, buffer.data(), bytes)),
                PLUMB_ERR_RANGE);
        REFUSED(window.flushed(plumb_get(window, kTarget, place, buffer.data(), bytes)),
                PLUMB_ERR_RANGE);
      }
      EXPECT_TRUE(same_bytes(buffer.data(), untouched));
      put_and_get_back(window, window.at(kTarget, 0), pattern(8, round));
      const Stopped stopped(process);
      put_and_get_back(window, window.at(kTarget, 0), written);
    }
    window.settle();
    EXPECT_TRUE(same_bytes(region.data(), me == kTarget ? written : Data(kBytes)));
  }
}

}  // namespace
}  // namespace plumb::test
