// Handles that are null, stale or made up, and the bad arguments of calls that move no data.

#include <array>
#include <thread>

#include "harness.hpp"

namespace plumb::test {
namespace {

void expect_bad_window(plumb_window w) {
  std::int64_t cell = 0;
  void* base = nullptr;
  bool done = false;
  const plumb_layout one = plumb_contiguous(1, PLUMB_INT64);
  const std::array statuses{
      plumb_window_attach(w, &cell, 8),
      plumb_window_detach(w, &cell),
      plumb_window_segment(w, 0, &base, &cell),
      plumb_window_get_info(w, "no_locks", nullptr, 0),
      plumb_window_set_info(w, ""),
      plumb_put(w, 0, 0, &cell, 8),
      plumb_get(w, 0, 0, &cell, 8),
      plumb_accumulate(w, 0, 0, &cell, 1, PLUMB_INT64, PLUMB_SUM),
      plumb_get_accumulate(w, 0, 0, &cell, &cell, 1, PLUMB_INT64, PLUMB_SUM),
      plumb_fetch_and_op(w, 0, 0, &cell, &cell, PLUMB_INT64, PLUMB_SUM),
      plumb_compare_and_swap(w, 0, 0, &cell, &cell, &cell, PLUMB_INT64),
      plumb_put_layout(w, 0, 0, one, &cell, one, nullptr),
      plumb_get_layout(w, 0, 0, one, &cell, one, nullptr),
      plumb_accumulate_layout(w, 0, 0, one, &cell, one, PLUMB_SUM, nullptr),
      plumb_get_accumulate_layout(w, 0, 0, one, &cell, one, &cell, one, PLUMB_SUM, nullptr),
      plumb_fence(w, 0),
      plumb_lock(w, 0, PLUMB_SHARED, 0),
      plumb_unlock(w, 0),
      plumb_lock_all(w, 0),
      plumb_unlock_all(w),
      plumb_flush(w, 0),
      plumb_flush_all(w),
      plumb_flush_local(w, 0),
      plumb_flush_local_all(w),
      plumb_sync(w),
      plumb_post(w, nullptr, 0, 0),
      plumb_wait(w),
      plumb_test(w, &done),
      plumb_start(w, nullptr, 0, 0),
      plumb_complete(w),
  };
  for (std::size_t i = 0; i < statuses.size(); ++i) EXPECT_EQ(statuses[i], PLUMB_ERR_HANDLE) << i;
  EXPECT_EQ(plumb_window_free(&w), w.id == 0 ? PLUMB_OK : PLUMB_ERR_HANDLE);
}

void expect_bad_team(plumb_team t) {
  std::int64_t cell = 0;
  plumb_team part{};
  plumb_window window{};
  const std::array statuses{
      plumb_team_split(t, 0, 0, &part),
      plumb_team_transports(t, 0, nullptr, 0),
      plumb_barrier(t),
      plumb_broadcast(t, 0, &cell, 8),
      plumb_all_gather(t, &cell, &cell, 0),
      plumb_all_reduce(t, &cell, 1, PLUMB_INT64, PLUMB_SUM),
      plumb_window_allocate(t, 8, 0, nullptr, nullptr, &window),
      plumb_window_allocate_shared(t, 8, 0, nullptr, nullptr, &window),
      plumb_window_create(t, &cell, 8, nullptr, &window),
      plumb_window_create_dynamic(t, nullptr, &window),
  };
  for (std::size_t i = 0; i < statuses.size(); ++i) EXPECT_EQ(statuses[i], PLUMB_ERR_HANDLE) << i;
  EXPECT_EQ(plumb_team_rank(t), -1);
  EXPECT_EQ(plumb_team_size(t), -1);
  EXPECT_EQ(plumb_team_free(&t), t.id == 0 ? PLUMB_OK : PLUMB_ERR_HANDLE);
}

TEST(Arguments, BadWindows) {
  const plumb_window stale = Exposed(Flavor::allocated, 8);
  expect_bad_window(stale);
  const Locked successor(Flavor::allocated, 8);  // It takes the same slot.
  for (const std::uint64_t id :
       {stale.id, std::uint64_t{0}, std::uint64_t{1}, UINT64_MAX, world.id}) {
    expect_bad_window({id});
  }
}

TEST(Arguments, BadTeams) {
  plumb_team team{};
  MUST(plumb_team_split(world, 0, 0, &team));
  const plumb_team stale = team;
  MUST(plumb_team_free(&team));
  EXPECT_EQ(team.id, 0U);
  MUST(plumb_team_split(world, 0, 0, &team));
  for (const std::uint64_t id : {stale.id, std::uint64_t{0}, std::uint64_t{1}, UINT64_MAX}) {
    expect_bad_team({id});
  }
  MUST(plumb_team_free(&team));

  team = world;
  REFUSED(plumb_team_free(&team), PLUMB_ERR_ARGUMENT, "plumb_finalize");
  REFUSED(plumb_init(&team), PLUMB_ERR_SYNC, "once");
}

TEST(Arguments, BadLayouts) {
  const plumb_layout one = plumb_contiguous(1, PLUMB_INT64);
  plumb_layout layout{};
  MUST(plumb_layout_strided(one, 1, 8, &layout));
  plumb_layout stale = layout;
  MUST(plumb_layout_free(&layout));
  REFUSED(plumb_layout_free(&stale), PLUMB_ERR_HANDLE);

  const Locked window(Flavor::allocated, 8);
  std::int64_t cell = 0;
  for (const plumb_layout bad : {stale, plumb_layout{}, plumb_layout{UINT64_MAX, 1}}) {
    REFUSED(plumb_layout_strided(bad, 1, 8, &layout), PLUMB_ERR_HANDLE, "block");
    REFUSED(plumb_put_layout(window, 0, 0, bad, &cell, one, nullptr), PLUMB_ERR_HANDLE, "target");
    REFUSED(plumb_put_layout(window, 0, 0, one, &cell, bad, nullptr), PLUMB_ERR_HANDLE, "source");
    REFUSED(plumb_get_layout(window, 0, 0, one, &cell, bad, nullptr), PLUMB_ERR_HANDLE, "result");
  }

  const std::array<std::int64_t, 2> offsets{0, INT64_MAX};
  const std::array<std::int64_t, 2> lengths{1, -3};
  REFUSED(plumb_layout_strided(one, -1, 8, &layout), PLUMB_ERR_SIZE, "count", "-1");
  REFUSED(plumb_layout_strided(one, INT64_MAX, 8, &layout), PLUMB_ERR_SIZE);
  REFUSED(plumb_layout_strided(one, 3, INT64_MIN, &layout), PLUMB_ERR_SIZE);
  REFUSED(plumb_layout_strided(one, 1, 8, nullptr), PLUMB_ERR_ARGUMENT, "layout");
  REFUSED(plumb_layout_indexed(PLUMB_INT64, 2, offsets.data(), nullptr, &layout), PLUMB_ERR_SIZE);
  REFUSED(plumb_layout_indexed(PLUMB_INT64, 2, offsets.data(), lengths.data(), &layout),
          PLUMB_ERR_SIZE, "lengths[1]", "-3");
  REFUSED(plumb_layout_indexed(PLUMB_INT64, 2, nullptr, nullptr, &layout), PLUMB_ERR_ARGUMENT);
  REFUSED(plumb_layout_indexed(PLUMB_INT64, INT64_MAX, offsets.data(), nullptr, &layout),
          PLUMB_ERR_SIZE);
  REFUSED(
      plumb_layout_indexed(PLUMB_INT64, std::int64_t{1} << 50, offsets.data(), nullptr, &layout),
      PLUMB_ERR_NO_MEMORY);
  REFUSED(plumb_layout_indexed(plumb_type{}, 1, offsets.data(), nullptr, &layout), PLUMB_ERR_TYPE);
  EXPECT_EQ(layout.id, 0U);
}

TEST(Arguments, BadRequests) {
  plumb_request request{};
  bool done = false;
  MUST(plumb_request_wait(&request));
  MUST(plumb_request_test(&request, &done));
  EXPECT_TRUE(done);

  const plumb_window stale = Exposed(Flavor::allocated, 8);
  const Locked window(Flavor::allocated, 8);
  for (plumb_request bad : {plumb_request{{stale.id, 0, 1}}, plumb_request{{UINT64_MAX, 0, 1}},
                            plumb_request{{plumb_window(window).id, UINT64_MAX, 1}}}) {
    REFUSED(plumb_request_wait(&bad), PLUMB_ERR_HANDLE);
    REFUSED(plumb_request_test(&bad, &done), PLUMB_ERR_HANDLE);
  }
}

TEST(Arguments, NullPointers) {
  const Exposed window(Flavor::allocated, 8);
  void* base = nullptr;
  std::int64_t bytes = 0;
  bool done = false;
  plumb_request request{};
  plumb_team team{};
  std::array<char, 8> text{};
  const std::array statuses{
      plumb_team_create(0, 1, nullptr, nullptr, &team),
      plumb_team_free(nullptr),
      plumb_team_transports(world, 0, nullptr, 64),
      plumb_alloc(8, 0, nullptr, nullptr),
      plumb_window_free(nullptr),
      plumb_window_segment(window, 0, nullptr, &bytes),
      plumb_window_segment(window, 0, &base, nullptr),
      plumb_window_get_info(window, nullptr, text.data(), text.size()),
      plumb_window_get_info(window, "no_locks", nullptr, 8),
      plumb_layout_free(nullptr),
      plumb_request_wait(nullptr),
      plumb_request_test(nullptr, &done),
      plumb_request_test(&request, nullptr),
      plumb_post(window, nullptr, 1, 0),
      plumb_start(window, nullptr, 1, 0),
      plumb_test(window, nullptr),
  };
  for (std::size_t i = 0; i < statuses.size(); ++i) EXPECT_EQ(statuses[i], PLUMB_ERR_ARGUMENT) << i;
}

TEST(Arguments, TextIsWrittenWholeOrNotAtAll) {
  const Exposed window(Flavor::allocated, 8);
  std::string text = "#######";
  for (const std::int64_t capacity : {-1, 0, 5}) {
    REFUSED(plumb_window_get_info(window, "no_locks", text.data(), capacity), PLUMB_ERR_SIZE, "6");
  }
  REFUSED(plumb_window_get_info(window, "%s{}", text.data(), 7), PLUMB_ERR_SETTING, "%s{}");
  EXPECT_EQ(text, "#######");
  MUST(plumb_window_get_info(window, "no_locks", text.data(), 6));
  EXPECT_EQ(text, std::string_view("false\0#", 7));
}

TEST(Arguments, BadSynchronization) {
  const Exposed window(Flavor::allocated, 8);
  REFUSED(plumb_fence(window, PLUMB_NO_CHECK), PLUMB_ERR_ARGUMENT, "assertions");
  REFUSED(plumb_lock_all(window, -1), PLUMB_ERR_ARGUMENT, "assertions");
  REFUSED(plumb_lock(window, 0, PLUMB_SHARED, PLUMB_NO_PUT), PLUMB_ERR_ARGUMENT, "assertions");
  REFUSED(plumb_post(window, &me, 1, PLUMB_NO_SUCCEED), PLUMB_ERR_ARGUMENT, "assertions");
  REFUSED(plumb_start(window, &me, 1, PLUMB_NO_STORE), PLUMB_ERR_ARGUMENT, "assertions");
  REFUSED(plumb_lock(window, 0, plumb_lock_kind{}, 0), PLUMB_ERR_ARGUMENT, "kind");
  for (const int bad : {-1, ranks + 1, INT32_MAX}) {
    void* base = nullptr;
    std::int64_t bytes = 0;
    REFUSED(plumb_lock(window, bad, PLUMB_SHARED, 0), PLUMB_ERR_RANK);
    REFUSED(plumb_unlock(window, bad), PLUMB_ERR_RANK);
    REFUSED(plumb_post(window, &bad, 1, 0), PLUMB_ERR_RANK);
    REFUSED(plumb_start(window, &bad, 1, 0), PLUMB_ERR_RANK);
    REFUSED(plumb_window_segment(window, bad, &base, &bytes), PLUMB_ERR_RANK);
    REFUSED(plumb_team_transports(world, bad, nullptr, 0), PLUMB_ERR_RANK);
    REFUSED(plumb_post(window, &me, bad, 0), PLUMB_ERR_SIZE);
    REFUSED(plumb_start(window, &me, bad, 0), PLUMB_ERR_SIZE);
  }
  const std::array twice{0, 0};
  EXPECT_NE(plumb_post(window, twice.data(), 2, 0), PLUMB_OK);
  EXPECT_NE(plumb_start(window, twice.data(), 2, 0), PLUMB_OK);
}

TEST(Arguments, ABadOneOnOneRankFailsACollectiveCallOnAll) {
  const bool bad = me == ranks - 1;
  std::vector<std::int64_t> cells(ranks, 7);
  void* data = cells.data();
  plumb_team part{};
  plumb_window window{};
  REFUSED(plumb_broadcast(world, bad ? ranks : 0, data, 8), PLUMB_ERR_RANK);
  REFUSED(plumb_broadcast(world, 0, bad ? nullptr : data, 8), PLUMB_ERR_ARGUMENT, "data");
  REFUSED(plumb_broadcast(world, 0, data, bad ? -8 : 8), PLUMB_ERR_SIZE, "-8");
  REFUSED(plumb_all_gather(world, data, bad ? nullptr : data, 8), PLUMB_ERR_ARGUMENT, "all");
  REFUSED(plumb_all_gather(world, data, data, bad ? INT64_MAX : 8), PLUMB_ERR_SIZE);
  REFUSED(plumb_all_reduce(world, data, bad ? INT64_MAX : 1, PLUMB_INT64, PLUMB_SUM),
          PLUMB_ERR_SIZE);
  REFUSED(plumb_all_reduce(world, data, 1, PLUMB_DOUBLE, bad ? PLUMB_BOR : PLUMB_SUM),
          PLUMB_ERR_TYPE);
  REFUSED(plumb_all_reduce(world, data, 1, PLUMB_INT64, bad ? PLUMB_REPLACE : PLUMB_SUM),
          PLUMB_ERR_TYPE);
  REFUSED(plumb_team_split(world, 0, 0, bad ? nullptr : &part), PLUMB_ERR_ARGUMENT, "part");
  REFUSED(plumb_window_create(world, bad ? nullptr : data, 8, nullptr, &window), PLUMB_ERR_ARGUMENT,
          "base");
  REFUSED(plumb_window_create(world, data, bad ? INT64_MAX : 8, nullptr, &window), PLUMB_ERR_SIZE);
  REFUSED(plumb_window_create_dynamic(world, nullptr, bad ? nullptr : &window), PLUMB_ERR_ARGUMENT);

  // Arguments that are good in themselves, but differ between ranks.
  const plumb_status differ = ranks > 1 ? PLUMB_ERR_ARGUMENT : PLUMB_OK;
  EXPECT_EQ(plumb_broadcast(world, me, data, 8), differ);
  EXPECT_EQ(plumb_all_gather(world, data, data, bad ? 4 : 8), differ);
  EXPECT_EQ(plumb_all_reduce(world, data, 1, PLUMB_INT64, bad ? PLUMB_PROD : PLUMB_SUM), differ);
  EXPECT_EQ(cells, std::vector<std::int64_t>(ranks, 7));
  EXPECT_TRUE(part.id == 0 && window.id == 0);
}

TEST(Arguments, ThreadsHaveTheirOwnLastError) {
  REFUSED(plumb_barrier({}), PLUMB_ERR_HANDLE);
  std::thread([] {
    EXPECT_STREQ(plumb_last_error(), "");
    REFUSED(plumb_sync({}), PLUMB_ERR_HANDLE, "plumb_sync: the window is null");
  }).join();
  barrier();
  EXPECT_STREQ(plumb_last_error(), "plumb_barrier: the team is null");
}

}  // namespace
}  // namespace plumb::test
