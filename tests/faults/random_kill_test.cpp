// One rank of a busy job is killed at a random moment. For a longer run, use --gtest_repeat.

#include <random>
#include <thread>

#include "tests/faults/workload.hpp"

namespace plumb::test {
namespace {

// Synchronises in each way in turn, until a call fails.
class BusyRank {
 public:
  explicit BusyRank(const Rank& rank) : rank_(rank) {}

  plumb_status run(const Cells& cells) {
    window_ = cells.window;
    for (int round = 0; status_ == PLUMB_OK; ++round) {
      poll_for_the_left_neighbour();
      put_under_lock(round % rank_.ranks);
      poll_a_request();
      call(plumb_fence, 0);
      put(right());
      call(plumb_fence, PLUMB_NO_SUCCEED);
    }
    return status_;
  }

 private:
  template <class Function, class... Arguments>
  bool call(Function function, Arguments... arguments) {
    if (status_ == PLUMB_OK) status_ = function(window_, arguments...);
    return status_ == PLUMB_OK;
  }
  int right() const { return (rank_.me + 1) % rank_.ranks; }
  bool put(int target) { return call(plumb_put, target, kPart * rank_.me, sent_.data(), kPart); }

  void poll_for_the_left_neighbour() {
    const int origin = (rank_.me + rank_.ranks - 1) % rank_.ranks;
    const int target = right();
    call(plumb_post, &origin, 1, 0);
    call(plumb_start, &target, 1, 0);
    put(target);
    call(plumb_complete);
    for (bool done = false; call(plumb_test, &done) && !done;) std::this_thread::yield();
    if (status_ == PLUMB_OK) status_ = plumb_barrier(rank_.team);
  }

  void put_under_lock(int target) {
    call(plumb_lock, target, PLUMB_EXCLUSIVE, 0);
    put(target);
    call(plumb_unlock, target);
  }

  void poll_a_request() {
    const plumb_layout part = plumb_contiguous(kPart, PLUMB_BYTE);
    plumb_request request{};
    call(plumb_lock_all, 0);
    call(plumb_get_layout, right(), 0, part, fetched_.data(), part, &request);
    for (bool done = false; status_ == PLUMB_OK && !done; std::this_thread::yield()) {
      status_ = plumb_request_test(&request, &done);
    }
    call(plumb_unlock_all);
    if (status_ == PLUMB_OK) status_ = plumb_barrier(rank_.team);
  }

  static constexpr std::int64_t kPart = Cells::kBytes / 4;

  const Rank& rank_;
  plumb_window window_{};
  plumb_status status_ = PLUMB_OK;
  std::vector<char> sent_ = std::vector<char>(kPart);
  std::vector<char> fetched_ = std::vector<char>(kPart);
};

using RandomKill = EachTransportSet;

// A survivor exits as soon as its call has failed, and must not be blamed for that.
TEST_P(RandomKill, EndsEverySurvivorsWorkAndIsNamed) {
  const JobPlan plan{
      .ranks = 4, .transports = GetParam(), .timeout = "1s", .deaths = 1, .lingers = false};
  std::random_device random;
  for (const Flavor flavor : kFlavors) {
    const auto victim = static_cast<int>(random() % plan.ranks);
    const std::chrono::microseconds life(random() % 20'000);
    SCOPED_TRACE(testing::Message() << "rank " << victim << " lives " << life.count() << " us");
    run_job(plan, [&](Rank& rank) {
      rank.join();
      Cells cells;
      MUST(cells.make(rank, flavor));
      rank.meet();
      const std::jthread killer([&] {
        if (rank.me != victim) return;
        std::this_thread::sleep_for(life);
        Rank::die();
      });
      BusyRank busy(rank);
      expect_loss_of(victim, busy.run(cells));
    });
  }
}

INSTANTIATE_TEST_SUITE_P(, RandomKill, testing::ValuesIn(kTransportSets), set_name);
INSTANTIATE_TEST_SUITE_P(Fabrics, RandomKill, testing::ValuesIn(kFabricSets), set_name);

}  // namespace
}  // namespace plumb::test
