// What a failure notice does to the ranks that had no dealings with the lost one.

#include <algorithm>
#include <thread>

#include "tests/faults/workload.hpp"

namespace plumb::test {
namespace {

constexpr int kLost = 3;  // The last, so that naming the lowest rank that has ended is wrong.
constexpr int kWitness = 2;
constexpr int kPartner = 1;  // Of rank 0.

// Makes the call until it fails.
plumb_status repeat(const std::function<plumb_status()>& call) {
  plumb_status status = PLUMB_OK;
  while (status == PLUMB_OK) status = call();
  return status;
}

plumb_status wait_for_access_by(int origin, plumb_window window) {
  const plumb_status posted = plumb_post(window, &origin, 1, 0);
  return posted != PLUMB_OK ? posted : plumb_wait(window);
}

plumb_status test_for_access_by(int origin, plumb_window window) {
  bool done = false;
  const plumb_status posted = plumb_post(window, &origin, 1, 0);
  return posted != PLUMB_OK ? posted : repeat([&] { return plumb_test(window, &done); });
}

plumb_status fetch_and_flush(int target, plumb_window window) {
  thread_local std::int64_t value = 0;
  const plumb_status issued =
      plumb_fetch_and_op(window, target, 0, nullptr, &value, PLUMB_INT64, PLUMB_NO_OP);
  return issued != PLUMB_OK ? issued : plumb_flush(window, target);
}

class Notice : public EachTransportSet {
 protected:
  static JobPlan plan() {
    return {.ranks = 4, .transports = GetParam(), .timeout = "200ms", .deaths = 1};
  }

  // Only the witness waits for the rank that dies.
  static void lose_a_rank(Rank& rank, plumb_window window) {
    if (rank.me == kLost) Rank::die();
    if (rank.me == kWitness) expect_loss_of(kLost, wait_for_access_by(kLost, window));
  }
};

// Each loop has a thread and a window of its own, and waits for what the partner never does.
TEST_P(Notice, EndsEveryLoopThatPolls) {
  using Loop = plumb_status (*)(plumb_window);
  const std::vector<std::pair<const char*, Loop>> loops{
      {"test", [](plumb_window window) { return test_for_access_by(kPartner, window); }},
      {"sync", [](plumb_window window) { return repeat([=] { return plumb_sync(window); }); }},
      {"fetch",
       [](plumb_window window) {
         return repeat([=] { return fetch_and_flush(kPartner, window); });
       }},
      {"own fetch",
       [](plumb_window window) { return repeat([=] { return fetch_and_flush(0, window); }); }},
      {"flush_all",
       [](plumb_window window) { return repeat([=] { return plumb_flush_all(window); }); }},
      {"flush_local", [](plumb_window window) {
         return repeat([=] { return plumb_flush_local(window, kPartner); });
       }}};
  for (const Flavor flavor : kFlavors) {
    run_job(plan(), [&](Rank& rank) {
      rank.join();
      std::vector<Cells> windows(loops.size());
      for (Cells& cells : windows) MUST(cells.make(rank, flavor));
      for (std::size_t i = 1; i < loops.size(); ++i) MUST(plumb_lock_all(windows[i].window, 0));
      rank.meet();
      lose_a_rank(rank, windows[0].window);
      std::vector<std::jthread> threads;
      for (std::size_t i = 0; rank.me == 0 && i < loops.size(); ++i) {
        threads.emplace_back([&, i] {
          SCOPED_TRACE(loops[i].first);
          expect_loss_of(kLost, loops[i].second(windows[i].window));
        });
      }
    });
  }
}

// Each survivor waits for the next, and exits as soon as its call has failed.
TEST_P(Notice, NamesTheFirstFailureAlsoAfterSurvivorsHaveExited) {
  JobPlan exiting = plan();
  exiting.lingers = false;
  for (const bool polls : {false, true}) {
    run_job(exiting, [&](Rank& rank) {
      rank.join();
      Cells cells;
      Cells locked;
      MUST(cells.make(rank, Flavor::created));
      MUST(locked.make(rank, Flavor::created));
      MUST(plumb_lock_all(locked.window, PLUMB_NO_CHECK));
      rank.meet();
      if (rank.me == kLost) Rank::die();
      if (rank.me == 0) rank.await_end_of(kPartner);
      const int next = rank.me + 1;
      if (rank.me == 0 && polls) {
        const plumb_status issued = plumb_get(locked.window, next, 0, cells.own, Cells::kBytes);
        expect_loss_of(kLost, issued != PLUMB_OK ? issued : plumb_flush(locked.window, next));
      }
      expect_loss_of(kLost, polls ? test_for_access_by(next, cells.window)
                                  : wait_for_access_by(next, cells.window));
      if (rank.me != 0) return;
      expect_loss_of(kLost, fetch_and_flush(next, locked.window));
      expect_loss_of(kLost, plumb_barrier(rank.team));
    });
  }
}

// The ranks wait for one that is no partner of theirs, and exit as soon as the call has failed.
TEST(NoticeTree, TellsRanksThatHaveNoConnectionToTheFinder) {
  constexpr int kRanks = 16;
  constexpr int kLast = kRanks - 1;
  constexpr int kAwaited = 3;
  run_job({.ranks = kRanks, .transports = "tcp,self", .deaths = 1, .lingers = false},
          [](Rank& rank) {
            rank.join();
            Cells cells;
            MUST(cells.make(rank, Flavor::allocated));
            rank.meet();
            if (rank.me == kLast) Rank::die();
            const int finder = kLast - 1;
            if (rank.me != finder) rank.await_end_of(finder);
            const int awaited = rank.me == finder ? kLast : (rank.me + kAwaited) % finder;
            expect_loss_of(kLast, wait_for_access_by(awaited, cells.window));
          });
}

// Rank 0's operations on a stopped partner, of each kind that keeps a buffer.
class StuckOperations {
 public:
  static constexpr std::int64_t kPart = 4 << 20;  // More than the sockets hold.
  static constexpr std::int64_t kBytes = 3 * kPart;
  static constexpr char kTakenBack = 'x';

  void issue(plumb_window window, plumb_request* request) {
    const plumb_layout row = plumb_contiguous(100, PLUMB_BYTE);
    const plumb_layout packed = plumb_contiguous(1000, PLUMB_BYTE);
    plumb_layout rows{};
    MUST(plumb_layout_strided(row, 10, 200, &rows));
    MUST(plumb_get_accumulate_layout(window, kPartner, 0, row, nullptr, row, &buffers_[0], row,
                                     PLUMB_NO_OP, request));
    MUST(plumb_get(window, kPartner, 0, &buffers_[1000], 8));
    MUST(plumb_get_layout(window, kPartner, 0, packed, &buffers_[2000], rows, nullptr));
    MUST(plumb_get(window, kPartner, kPart, &buffers_[kPart], kPart));
    MUST(plumb_accumulate(window, kPartner, 2 * kPart, &buffers_[2 * kPart], kPart, PLUMB_BYTE,
                          PLUMB_REPLACE));
  }

  void take_buffers_back() { std::fill(buffers_.begin(), buffers_.end(), kTakenBack); }
  bool buffers_are_intact() const { return buffers_ == std::string(kBytes, kTakenBack); }

 private:
  std::string buffers_ = std::string(kBytes, 's');
};

enum class Ending : std::uint8_t { flush, unlock, request_test, fence };

plumb_status end_operations(Ending ending, plumb_window window, plumb_request& request) {
  bool done = false;
  switch (ending) {
    case Ending::flush:
      return plumb_flush(window, kPartner);
    case Ending::unlock:
      return plumb_unlock_all(window);
    case Ending::request_test:
      return repeat([&] { return plumb_request_test(&request, &done); });
    default:
      return plumb_fence(window, 0);
  }
}

// The partner answers after all, when the buffers are the caller's again.
void take_back_after_error(Rank& rank, plumb_window window, Ending ending) {
  StuckOperations operations;
  plumb_request request{};
  operations.issue(window, ending == Ending::fence ? nullptr : &request);
  rank.kill(kLost);
  expect_loss_of(kLost, end_operations(ending, window, request));
  // A request's failure frees its own buffers only.
  if (ending == Ending::request_test) expect_loss_of(kLost, plumb_flush_local_all(window));
  operations.take_buffers_back();
  rank.resume(kPartner);
  // Nothing tells when the answers have come. If they are late, the test is only easier.
  for (int round = 0; round < 50; ++round) {
    plumb_sync(window);
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  EXPECT_TRUE(operations.buffers_are_intact());
}

TEST_P(Notice, GivesTheBuffersOfAFailedCallBack) {
  for (const Ending ending : {Ending::flush, Ending::unlock, Ending::request_test, Ending::fence}) {
    SCOPED_TRACE(static_cast<int>(ending));
    run_job(plan(), [&](Rank& rank) {
      rank.join();
      Cells other;
      MUST(other.make(rank, Flavor::allocated));
      // The window is never freed, so its memory stays.
      static std::string memory;
      memory.assign(rank.me == kPartner ? StuckOperations::kBytes : 8, 't');
      plumb_window window{};
      MUST(plumb_window_create(rank.team, memory.data(), std::ssize(memory), nullptr, &window));
      MUST(ending == Ending::fence ? plumb_fence(window, 0) : plumb_lock_all(window, 0));
      // A first access needs the target.
      if (rank.me == 0 && ending == Ending::fence) {
        MUST(plumb_put(window, kPartner, 0, memory.data(), 1));
      } else if (rank.me == 0) {
        MUST(fetch_and_flush(kPartner, window));
      }
      rank.meet();
      if (rank.me == 0) {
        rank.stop(kPartner);
        take_back_after_error(rank, window, ending);
      } else if (rank.me == kWitness) {
        expect_loss_of(kLost, wait_for_access_by(kLost, other.window));
        // A fabric's copy cannot be called back, so the error waits until the partner has served
        // it.
        if (std::ranges::count(kFabricSets, std::string_view(GetParam())) == 0) return;
        std::this_thread::sleep_for(std::chrono::milliseconds(300));
        rank.resume(kPartner);
      } else if (rank.me == kPartner) {
        rank.linger();
        EXPECT_EQ(memory.find(StuckOperations::kTakenBack), std::string::npos);
      }
    });
  }
}

INSTANTIATE_TEST_SUITE_P(, Notice, testing::ValuesIn(kTransportSets), set_name);
INSTANTIATE_TEST_SUITE_P(Fabrics, Notice, testing::ValuesIn(kFabricSets), set_name);

}  // namespace
}  // namespace plumb::test
