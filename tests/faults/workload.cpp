#include "tests/faults/workload.hpp"

#include <gmock/gmock.h>

#include <numeric>

namespace plumb::test {

plumb_status Cells::make(const Rank& rank, Flavor flavor, const char* info) {
  if (flavor == Flavor::created) {
    static auto& kept = *new std::vector<std::vector<std::int64_t>>;
    own = kept.emplace_back(kCells).data();
    return plumb_window_create(rank.team, own, kBytes, info, &window);
  }
  void* base = nullptr;
  const plumb_status status = plumb_window_allocate(rank.team, kBytes, 0, info, &base, &window);
  own = static_cast<std::int64_t*>(base);
  return status;
}

void expect_loss_of(int lost, plumb_status status) {
  const std::string number = std::to_string(lost);
  EXPECT_EQ(status, PLUMB_ERR_PEER) << plumb_last_error();
  EXPECT_THAT(plumb_last_error(),
              testing::ContainsRegex("rank " + number + ".*(is lost|has ended)"));
  EXPECT_THAT(plumb_last_error(),
              testing::Not(testing::ContainsRegex("rank [^" + number + "]( on [^ ]+)? is lost")));
}

// Cell 0 of rank 0 is a counter; each rank fills the other cells of its right neighbour.
void exercise(Rank& rank, const Cells& cells) {
  constexpr std::int64_t kRounds = 10;
  constexpr std::int64_t kCell = sizeof(std::int64_t);
  const auto values_from = [](int origin) {
    std::vector<std::int64_t> values(Cells::kCells - 1);
    std::iota(values.begin(), values.end(), (origin + 1) * Cells::kCells);
    return values;
  };
  const int right = (rank.me + 1) % rank.ranks;
  const int left = (rank.me + rank.ranks - 1) % rank.ranks;

  for (std::int64_t round = 0; round < kRounds; ++round) {
    const std::int64_t one = 1;
    std::int64_t before = -1;
    MUST(plumb_lock(cells.window, 0, round % 2 == 0 ? PLUMB_SHARED : PLUMB_EXCLUSIVE, 0));
    MUST(plumb_fetch_and_op(cells.window, 0, 0, &one, &before, PLUMB_INT64, PLUMB_SUM));
    MUST(plumb_unlock(cells.window, 0));
    ASSERT_GE(before, round);
  }
  MUST(plumb_barrier(rank.team));

  const std::vector<std::int64_t> sent = values_from(rank.me);
  std::vector<std::int64_t> fetched(sent.size());
  std::int64_t total = 0;
  MUST(plumb_fence(cells.window, 0));
  MUST(plumb_put(cells.window, right, kCell, sent.data(), Cells::kBytes - kCell));
  MUST(plumb_fence(cells.window, 0));
  MUST(plumb_get(cells.window, right, kCell, fetched.data(), Cells::kBytes - kCell));
  MUST(plumb_get(cells.window, 0, 0, &total, kCell));
  MUST(plumb_fence(cells.window, PLUMB_NO_SUCCEED));
  EXPECT_EQ(total, kRounds * rank.ranks);
  EXPECT_TRUE(fetched == sent);
  EXPECT_TRUE(std::vector(cells.own + 1, cells.own + Cells::kCells) == values_from(left));
}

void exercise(Rank& rank) {
  for (const Flavor flavor : kFlavors) {
    Cells cells;
    MUST(cells.make(rank, flavor));
    exercise(rank, cells);
    MUST(plumb_window_free(&cells.window));
  }
}

}  // namespace plumb::test
