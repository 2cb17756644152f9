// A rank on another node is killed, and nothing ends the job.

#include <sched.h>
#include <sys/mount.h>
#include <unistd.h>

#include <fstream>

#include "tests/faults/workload.hpp"
#include "tests/rdma/card.hpp"

namespace plumb::test {
namespace {

constexpr int kVictim = 1;

// What tests/rdma/own_node does for a rank under a launcher.
void move_to_own_node() {
  const std::string file = "/run/boot_id." + std::to_string(::getpid());
  std::ofstream(file) << std::ifstream("/proc/sys/kernel/random/uuid").rdbuf();
  ASSERT_EQ(::unshare(CLONE_NEWNS), 0);
  ASSERT_EQ(::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr), 0);
  ASSERT_EQ(::mount(file.c_str(), "/proc/sys/kernel/random/boot_id", nullptr, MS_BIND, nullptr), 0);
}

class KilledPeer : public EachTransportSet {
 protected:
  // Once the card has carried data both ways, rank 0 does `rest`, which ends the victim.
  static void survive(const std::function<void(Rank&, Cells&)>& rest) {
    const std::string transports = GetParam();
    run_job({.ranks = 2, .transports = transports, .deaths = 1}, [&](Rank& rank) {
      move_to_own_node();
      rank.join();
      EXPECT_EQ(rank.transports_to(1 - rank.me) + ",self", transports);
      Cells cells;
      MUST(cells.make(rank, Flavor::created));
      const std::int64_t before = packets_sent();
      exercise(rank, cells);
      EXPECT_TRUE(card_has_carried(2 * Cells::kBytes, before));
      MUST(plumb_lock_all(cells.window, PLUMB_NO_CHECK));
      rank.meet();
      if (rank.me != kVictim) rest(rank, cells);
    });
  }
};

TEST_P(KilledPeer, FailsThePutThatTheCardCannotDeliver) {
  survive([](Rank& rank, Cells& cells) {
    rank.kill(kVictim);
    const plumb_status issued = plumb_put(cells.window, kVictim, 0, cells.own, Cells::kBytes);
    expect_loss_of(kVictim, issued != PLUMB_OK ? issued : plumb_flush(cells.window, kVictim));
    expect_loss_of(kVictim, plumb_barrier(rank.team));
  });
}

// The victim's card has accepted the request, so the fabric has no error to report.
TEST_P(KilledPeer, FailsTheAtomicThatAwaitsItsAnswer) {
  survive([](Rank& rank, Cells& cells) {
    const std::int64_t one = 1;
    std::int64_t old = 0;
    plumb_request request{};
    const plumb_layout cell = plumb_contiguous(1, PLUMB_INT64);
    rank.stop(kVictim);
    MUST(plumb_get_accumulate_layout(cells.window, kVictim, 0, cell, &one, cell, &old, cell,
                                     PLUMB_SUM, &request));
    const std::int64_t before = packets_sent();
    bool done = false;
    for (int polls = 0; polls < 100 && packets_sent() < before + 2; ++polls) {
      MUST(plumb_request_test(&request, &done));
    }
    EXPECT_FALSE(done);
    rank.kill(kVictim);
    expect_loss_of(kVictim, plumb_request_wait(&request));
  });
}

INSTANTIATE_TEST_SUITE_P(, KilledPeer, testing::ValuesIn(kFabricSets), set_name);

}  // namespace
}  // namespace plumb::test
