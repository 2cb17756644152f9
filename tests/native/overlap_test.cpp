// Memory that lies in two windows.

#include <array>

#include "harness.hpp"

namespace plumb::test {
namespace {

// A created or dynamic window over memory that another window has too, under plumb_lock_all().
// Its team is the world in reverse.
class Overlay {
 public:
  Overlay(bool dynamic, unsigned char* base, std::int64_t bytes) {
    MUST(plumb_team_split(world, 0, -me, &team_));
    if (dynamic) {
      MUST(plumb_window_create_dynamic(team_, nullptr, &window));
      MUST(plumb_window_attach(window, base, bytes));
      start = address_of(base);
    } else {
      MUST(plumb_window_create(team_, base, bytes, nullptr, &window));
    }
    MUST(plumb_broadcast(world, 0, &start, sizeof start));
    MUST(plumb_lock_all(window, 0));
  }
  Overlay(const Overlay&) = delete;
  Overlay& operator=(const Overlay&) = delete;
  ~Overlay() {
    MUST(plumb_unlock_all(window));
    MUST(plumb_window_free(&window));
    MUST(plumb_team_free(&team_));
  }

  plumb_window window{};
  std::int64_t start = 0;  // Of the memory of the world's rank 0.

 private:
  plumb_team team_{};
};

// One window's way to the cells that all ranks add to.
struct Way {
  plumb_window window;
  int rank;
  std::int64_t offset;
};

constexpr int kOverlapCells = 5000;  // More than one stripe's worth.
constexpr int kAdditionsPerBatch = 20;

// Adds kAdditionsPerBatch to every cell, and twice as much again to the first.
void add_a_batch(const Way& way) {
  static const std::vector<int> kOnes(kOverlapCells, 1);
  std::array<int, kAdditionsPerBatch> fetched{};
  for (int& result : fetched) {
    for (const int count : {kOverlapCells, 1}) {
      MUST(plumb_accumulate(way.window, way.rank, way.offset, kOnes.data(), count, PLUMB_INT32,
                            PLUMB_SUM));
    }
    MUST(plumb_fetch_and_op(way.window, way.rank, way.offset, kOnes.data(), &result, PLUMB_INT32,
                            PLUMB_SUM));
  }
  MUST(plumb_flush(way.window, way.rank));
}

// Returns the batches of all ranks. Each goes on until all have made their share, so that the loops
// overlap however the ranks are scheduled. The window's first cell counts those ranks.
int add_together(const Locked& window, const Way& way) {
  constexpr int kShare = 10;
  int batches = 0;
  for (int finished = 0; finished < ranks;) {
    add_a_batch(way);
    const int step = ++batches == kShare ? 1 : 0;
    MUST(plumb_fetch_and_op(window, 0, window.at(0, 0), &step, &finished, PLUMB_INT32, PLUMB_SUM));
    MUST(plumb_flush(window, 0));
  }
  MUST(plumb_all_reduce(world, &batches, 1, PLUMB_INT32, PLUMB_SUM));
  return batches;
}

ON_EACH_FLAVOR(Overlap);

// The cells lie at another offset in each of the three windows, and each two of those meet.
TEST_P(Overlap, S32WindowsOverTheSameCellsLoseNoUpdate) {
  constexpr std::int64_t kCellsAt = 40'004;
  constexpr std::int64_t kBytes = kCellsAt + kOverlapCells * sizeof(int);
  constexpr std::int64_t kCreatedAt = 20'000;
  const Locked window(GetParam(), kBytes);
  const Overlay created(false, window.base() + kCreatedAt, kBytes - kCreatedAt);
  const Overlay dynamic(true, window.base() + kCellsAt, kBytes - kCellsAt);
  const std::array ways{Way{window, 0, window.at(0, kCellsAt)},
                        Way{created.window, ranks - 1, kCellsAt - kCreatedAt},
                        Way{dynamic.window, ranks - 1, dynamic.start}};
  for (std::size_t turn = 0; turn < ways.size(); ++turn) {
    window.fill(Data(kBytes));
    const int added = kAdditionsPerBatch * add_together(window, ways[(turn + me) % ways.size()]);
    window.settle();
    for (int cell = 0; me == 0 && cell < kOverlapCells; ++cell) {
      EXPECT_EQ(window.load<int>(kCellsAt + cell * sizeof(int)), cell == 0 ? 3 * added : added)
          << "cell " << cell << " in turn " << turn;
    }
  }
}

// Puts memory into a window of this rank alone and takes it out again, by detaching and by freeing.
class Churn {
 public:
  Churn() {
    MUST(plumb_team_split(world, me, 0, &alone_));
    MUST(plumb_window_create_dynamic(alone_, nullptr, &dynamic_));
  }
  Churn(const Churn&) = delete;
  Churn& operator=(const Churn&) = delete;
  ~Churn() {
    MUST(plumb_window_free(&dynamic_));
    MUST(plumb_team_free(&alone_));
  }

  void expose_and_withdraw(void* base, std::int64_t bytes) const {
    MUST(plumb_window_attach(dynamic_, base, bytes));
    MUST(plumb_window_detach(dynamic_, base));
    plumb_window created{};
    MUST(plumb_window_create(alone_, base, bytes, nullptr, &created));
    MUST(plumb_window_free(&created));
  }

 private:
  plumb_team alone_{};
  plumb_window dynamic_{};
};

constexpr std::int64_t kLandingBytes = 8 << 20;

TEST(Withdrawal, S30SparesTheAnswerToAGet) {
  const Churn churn;
  const Locked window(Flavor::created_on_malloc, kLandingBytes);
  const Data contents = pattern(kLandingBytes, 30);
  window.fill(contents);
  Data result(kLandingBytes);
  const plumb_layout all = plumb_contiguous(kLandingBytes, PLUMB_BYTE);
  plumb_request request{};
  MUST(plumb_get_layout(window, right, 0, all, result.data(), all, &request));
  for (bool done = false; !done; MUST(plumb_request_test(&request, &done))) {
    churn.expose_and_withdraw(result.data(), kLandingBytes);
  }
  EXPECT_TRUE(same_bytes(result.data(), contents));
}

TEST(Withdrawal, S30SparesAPutOfAnotherWindow) {
  const Churn churn;
  const Locked window(Flavor::created_on_malloc, kLandingBytes + sizeof(int));
  const Data contents = pattern(kLandingBytes, 30);
  if (me == ranks - 1) {
    MUST(plumb_put(window, 0, 0, contents.data(), kLandingBytes));
    MUST(plumb_flush(window, 0));
    MUST(plumb_accumulate(window, 0, kLandingBytes, &ranks, 1, PLUMB_INT32, PLUMB_REPLACE));
    MUST(plumb_flush(window, 0));
  }
  for (int done = 0; me == 0 && done == 0; MUST(plumb_sync(window))) {
    churn.expose_and_withdraw(window.base(), kLandingBytes);
    MUST(plumb_fetch_and_op(window, 0, kLandingBytes, nullptr, &done, PLUMB_INT32, PLUMB_NO_OP));
    MUST(plumb_flush(window, 0));
  }
  window.settle();
  EXPECT_TRUE(me != 0 || same_bytes(window.base(), contents));
}

}  // namespace
}  // namespace plumb::test
