// Collective calls, and teams by split and from an all-gather.

#include <algorithm>
#include <array>
#include <complex>
#include <numeric>

#include "harness.hpp"

namespace plumb::test {
namespace {

// Passes each member's number in the world around a ring, through a window of the team.
void expect_members(plumb_team team, const std::vector<int>& members) {
  const int size = static_cast<int>(members.size());
  const int rank = plumb_team_rank(team);
  ASSERT_EQ(plumb_team_size(team), size);
  ASSERT_EQ(members.at(rank), me);
  std::vector<int> gathered(size);
  MUST(plumb_all_gather(team, &me, gathered.data(), sizeof me));
  EXPECT_EQ(gathered, members);

  int cell = -1;
  plumb_window window{};
  MUST(plumb_window_create(team, &cell, sizeof cell, nullptr, &window));
  MUST(plumb_team_free(&team));  // The window lives on.
  MUST(plumb_fence(window, 0));
  MUST(plumb_put(window, (rank + 1) % size, 0, &me, sizeof me));
  MUST(plumb_fence(window, 0));
  MUST(plumb_window_free(&window));
  EXPECT_EQ(cell, members[(rank + size - 1) % size]);
}

int gather_over_world(const void* mine, void* all, std::int64_t bytes, void* /*context*/) {
  return static_cast<int>(plumb_all_gather(world, mine, all, bytes));
}

TEST(Teams, BroadcastAndAllGatherAtOddAddresses) {
  for (const std::int64_t bytes : {0, 1, 13, 4097, 300'001}) {
    for (int root = 0; root < ranks; ++root) {
      Data data = pattern(bytes + 2, me);
      Data expected = data;
      std::memcpy(&expected[1], &pattern(bytes + 2, root)[1], bytes);
      MUST(plumb_broadcast(world, root, &data[1], bytes));
      EXPECT_TRUE(same_bytes(data.data(), expected)) << bytes << " from " << root;
    }
    Data all(ranks * bytes + 2);
    MUST(plumb_all_gather(world, pattern(bytes, me).data(), &all[1], bytes));
    for (int rank = 0; rank < ranks; ++rank) {
      EXPECT_TRUE(same_bytes(&all[1 + rank * bytes], pattern(bytes, rank)));
    }
    EXPECT_EQ(all.front() + all.back(), 0);
  }
  MUST(plumb_broadcast(world, 0, nullptr, 0));
  MUST(plumb_all_gather(world, nullptr, nullptr, 0));
  MUST(plumb_all_reduce(world, nullptr, 0, PLUMB_DOUBLE, PLUMB_SUM));
}

TEST(Teams, AllReduceOfWideElementsAtAnOddAddress) {
  using Wide = std::complex<long double>;
  constexpr int kCount = 5000;
  Data data(kCount * sizeof(Wide) + 1);
  for (int i = 0; i < kCount; ++i) {
    const Wide mine(i, me);
    std::memcpy(&data[1 + i * sizeof mine], &mine, sizeof mine);
  }
  MUST(plumb_all_reduce(world, &data[1], kCount, PLUMB_LONG_DOUBLE_COMPLEX, PLUMB_SUM));
  for (int i = 0; i < kCount; ++i) {
    Wide total;
    std::memcpy(&total, &data[1 + i * sizeof total], sizeof total);
    ASSERT_EQ(total, Wide(i * ranks, ranks * (ranks - 1) / 2.0L)) << i;
  }
}

TEST(Teams, AllReduceGivesEveryRankTheSameBits) {
  // The sum of these depends on the order of the additions.
  double value = std::array{1e16, 1.0, -1e16, 3.0}[me % 4];
  MUST(plumb_all_reduce(world, &value, 1, PLUMB_DOUBLE, PLUMB_SUM));
  double first = value;
  MUST(plumb_broadcast(world, 0, &first, sizeof first));
  EXPECT_EQ(value, first);
}

TEST(Teams, SplitOrdersByKeyAndThenByRank) {
  std::vector<int> same_parity;
  for (int rank = me % 2; rank < ranks; rank += 2) same_parity.push_back(rank);
  plumb_team tied{};
  plumb_team reversed{};
  MUST(plumb_team_split(world, me % 2 * INT32_MAX, 7, &tied));
  MUST(plumb_team_split(tied, 0, me == 0 ? INT32_MAX : INT32_MIN + ranks - me, &reversed));
  expect_members(tied, same_parity);
  expect_members(reversed, {same_parity.rbegin(), same_parity.rend()});
}

TEST(Teams, ANegativeColorGivesTheNullTeam) {
  plumb_team part = world;
  MUST(plumb_team_split(world, me == 0 ? -1 : me, 0, &part));
  EXPECT_EQ(part.id == 0, me == 0);
  if (me != 0) expect_members(part, {me});
}

TEST(Teams, ComeFromACallersAllGather) {
  std::vector<int> everyone(ranks);
  std::iota(everyone.begin(), everyone.end(), 0);
  const auto use_one = [&] {
    plumb_team team{};
    MUST(plumb_team_create(me, ranks, gather_over_world, nullptr, &team));
    expect_members(team, everyone);
  };
  use_one();
  const Resources before = Resources::now();
  for (int i = 0; i < 3; ++i) use_one();
  EXPECT_EQ(Resources::now(), before);
}

TEST(Teams, OfKnownProcessesExchangeNoAddresses) {
  // In reverse, and so with other ranks than those by which the processes are known.
  const auto gather = [](const void* mine, void* all, std::int64_t bytes, void* total) {
    *static_cast<std::int64_t*>(total) += bytes;
    const int status = gather_over_world(mine, all, bytes, nullptr);
    auto* const parts = static_cast<char*>(all);
    for (int rank = 0; rank < ranks / 2; ++rank) {
      std::swap_ranges(parts + rank * bytes, parts + (rank + 1) * bytes,
                       parts + (ranks - 1 - rank) * bytes);
    }
    return status;
  };
  std::int64_t given = 0;
  plumb_team team{};
  MUST(plumb_team_create(ranks - 1 - me, ranks, gather, &given, &team));
  EXPECT_LE(given, 64);  // An address alone has over 200.
  std::vector<int> reversed(ranks);
  std::iota(reversed.rbegin(), reversed.rend(), 0);
  expect_members(team, reversed);
}

TEST(Teams, ACallersAllGatherMayFail) {
  plumb_team team{};
  const auto failing = [](const void*, void*, std::int64_t, void*) { return 42; };
  const auto throwing = [](const void*, void*, std::int64_t, void*) -> int { throw 42; };
  REFUSED(plumb_team_create(0, 2, failing, nullptr, &team), PLUMB_ERR_SYSTEM, "42");
  REFUSED(plumb_team_create(0, 2, throwing, nullptr, &team), PLUMB_ERR_SYSTEM, "exception");
  REFUSED(plumb_team_create(2, 2, failing, nullptr, &team), PLUMB_ERR_RANK);
  REFUSED(plumb_team_create(0, -1, failing, nullptr, &team), PLUMB_ERR_RANK);
  REFUSED(plumb_team_create(me, ranks, gather_over_world, nullptr, me == 0 ? nullptr : &team),
          PLUMB_ERR_ARGUMENT);
  EXPECT_EQ(team.id, 0U);
}

TEST(Teams, NameTheTransportsThatReachARank) {
  const char* allowed = std::getenv("PLUMB_TRANSPORTS");
  for (int rank = 0; rank < ranks; ++rank) {
    std::array<char, 64> text{};
    MUST(plumb_team_transports(world, rank, text.data(), text.size()));
    const std::string names = text.data();
    const std::string best = names.substr(0, names.find(','));
    EXPECT_NE(best, "");
    EXPECT_EQ(best == "self", rank == me) << names;
    if (allowed != nullptr && rank != me) {
      EXPECT_NE(std::strstr(allowed, best.c_str()), nullptr) << names;
    }
  }
}

}  // namespace
}  // namespace plumb::test
