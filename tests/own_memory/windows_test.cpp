// Windows over moved memory, through the C API. Each rank of a job runs this program.

#include <gtest/gtest.h>
#include <plumb/plumb.h>

#include <array>
#include <atomic>
#include <thread>
#include <vector>

#include "tests/own_memory/pages.hpp"

namespace {

using namespace owntest;

constexpr const char* kMoving = "plumb_map_own_memory=true";

plumb_team world;
int rank = 0;
int ranks = 0;
int next_rank() { return (rank + 1) % ranks; }

void check(plumb_status status) {
  if (status == PLUMB_OK) return;
  std::fprintf(stderr, "%s\n", plumb_last_error());
  plumb_abort(1);
}

// In a lock_all epoch for as long as it lives. Without memory it is a dynamic window.
class Window {
 public:
  Window(std::span<std::byte> memory, const char* info) {
    check(memory.empty()
              ? plumb_window_create_dynamic(world, info, &handle_)
              : plumb_window_create(world, memory.data(), std::ssize(memory), info, &handle_));
    check(plumb_lock_all(handle_, 0));
  }
  Window(const Window&) = delete;
  Window& operator=(const Window&) = delete;
  ~Window() {
    check(plumb_unlock_all(handle_));
    check(plumb_window_free(&handle_));
  }

  operator plumb_window() const { return handle_; }

  std::string setting() const {
    std::array<char, 8> text{};
    check(plumb_window_get_info(handle_, "plumb_map_own_memory", text.data(), text.size()));
    return text.data();
  }
  bool maps(int target) const {
    void* base = nullptr;
    std::int64_t bytes = 0;
    check(plumb_window_segment(handle_, target, &base, &bytes));
    return bytes != 0;
  }
  void add_one(int target, std::int64_t offset) const {
    const std::int64_t one = 1;
    check(plumb_accumulate(handle_, target, offset, &one, 1, PLUMB_INT64, PLUMB_SUM));
  }
  void settle() const {
    check(plumb_flush_all(handle_));
    check(plumb_barrier(world));
    check(plumb_sync(handle_));
  }

 private:
  plumb_window handle_{};
};

std::int64_t address_at(int owner, const void* own) {
  std::vector<std::int64_t> all(ranks);
  const auto mine = reinterpret_cast<std::int64_t>(own);
  check(plumb_all_gather(world, &mine, all.data(), sizeof mine));
  return all[owner];
}

// A put this long would go by cma if the memory were not mapped.
void pass_on(const Window& window, std::int64_t offset, std::span<std::byte> own, int seed) {
  std::vector<std::byte> data(own.size());
  fill(data, seed);
  check(plumb_put(window, next_rank(), offset, data.data(), std::ssize(data)));
  window.settle();
  EXPECT_TRUE(is_filled(own, seed));
  window.settle();
}

TEST(Mapped, CreatedWindow) {
  std::vector<std::byte> memory(300000);
  {
    const Window window(memory, kMoving);
    EXPECT_EQ(window.setting(), "true");
    EXPECT_TRUE(window.maps(next_rank()));
    pass_on(window, 0, memory, 1);
  }
  EXPECT_TRUE(is_filled(memory, 1));
  EXPECT_EQ(sharing_of(memory).find('s'), std::string::npos);
}

TEST(Mapped, WindowThatJoinsTwoOthers) {
  const Pages pages(60);
  auto low = std::make_unique<Window>(pages.span(0, 20), kMoving);
  const Window high(pages.span(40, 20), kMoving);
  auto middle = std::make_unique<Window>(pages.span(10, 40), kMoving);
  pass_on(*middle, 0, pages.span(10, 40), 1);
  low.reset();
  pass_on(*middle, 0, pages.span(10, 40), 2);
  middle.reset();
  pass_on(high, 0, pages.span(40, 20), 3);
  EXPECT_EQ(sharing_of(pages.all()), std::string(40, 'p') + std::string(20, 's'));
}

TEST(Mapped, RegionsThatComeAndGo) {
  const Window window({}, kMoving);
  const Pages pages(64);
  for (int round = 0; round < 6; ++round) {
    const std::span region = pages.all().subspan(round % 3 * 5000, 40 * kPage);
    check(plumb_window_attach(window, region.data(), std::ssize(region)));
    pass_on(window, address_at(next_rank(), region.data()), region, round);
    check(plumb_window_detach(window, region.data()));
    EXPECT_TRUE(is_filled(region, round));
    EXPECT_EQ(sharing_of(pages.all()), std::string(64, 'p'));
  }
}

TEST(Mapped, FailedCreationGivesThePagesBack) {
  const Pages pages(2);
  plumb_window window{};
  EXPECT_NE(plumb_window_create(world, pages.at(0), rank == 0 ? -1 : 5000, kMoving, &window),
            PLUMB_OK);
  EXPECT_EQ(sharing_of(pages.all()), "pp");
}

TEST(Mixed, EachRankReportsWhatIsInForce) {
  const Pages pages(1);
  const std::span<std::byte> stack(static_cast<std::byte*>(__builtin_frame_address(0)), 8);
  const Window window(rank == 0 ? stack : pages.all(), kMoving);
  EXPECT_EQ(window.setting(), rank == 0 ? "false" : "true");
  EXPECT_EQ(window.maps(0), rank == 0);
  EXPECT_TRUE(window.maps(1));
}

TEST(Mixed, AccumulatesExcludeEachOtherAcrossRoutes) {
  constexpr int kRounds = 3000;
  const Pages pages(2);
  const Window mapped(pages.span(0, 1), kMoving);
  const Window by_messages(pages.all(), nullptr);
  const Window dynamic({}, kMoving);
  check(plumb_window_attach(dynamic, pages.at(0), 8));
  const std::int64_t address = address_at(0, pages.at(0));
  EXPECT_TRUE(mapped.maps(next_rank()) && !by_messages.maps(next_rank()));
  for (int i = 0; i < kRounds; ++i) {
    mapped.add_one(0, 0);
    by_messages.add_one(0, 0);
    dynamic.add_one(0, address);
  }
  by_messages.settle();
  dynamic.settle();
  EXPECT_EQ(*pages.word(0), rank == 0 ? 3 * kRounds * ranks : 0);
}

// Rank 0 attaches and detaches beside a window into which rank 1 copies.
TEST(Mixed, CopiesIntoAWindowOnTheSamePageAreKept) {
  const Pages pages(8);
  const Window dynamic({}, kMoving);
  std::byte* const beside = pages.at(4) + 64;
  check(plumb_window_attach(dynamic, beside, 2 * kPage));
  const Window copied(pages.all().first(4 * kPage + 64), nullptr);
  std::vector<std::byte> data(4 * kPage + 64);
  for (int round = 0; round < 100; ++round) {
    if (rank == 0) {
      check(plumb_window_detach(dynamic, beside));
      check(plumb_window_attach(dynamic, beside, 2 * kPage));
    } else if (rank == 1) {
      fill(data, round);
      check(plumb_put(copied, 0, 0, data.data(), std::ssize(data)));
      check(plumb_flush(copied, 0));
      check(plumb_get(copied, 0, 0, data.data(), std::ssize(data)));
      check(plumb_flush(copied, 0));
      EXPECT_TRUE(is_filled(data, round));
    }
  }
}

// One thread gets into a buffer whose last page another thread moves to and fro.
TEST(Mixed, GetsIntoAPageThatIsBeingMovedAreKept) {
  const Pages source(40);
  const Pages result(41);
  const std::span buffer = result.all().subspan(64, 40 * kPage);
  fill(source.all());
  const Window copied(source.all(), nullptr);
  const Window dynamic({}, kMoving);
  if (rank != 0) return;
  std::atomic<bool> stop = false;
  std::thread mover([&] {
    while (!stop) {
      check(plumb_window_attach(dynamic, result.at(40) + 64, 8));
      check(plumb_window_detach(dynamic, result.at(40) + 64));
      std::this_thread::yield();
    }
  });
  for (int round = 0; round < 100; ++round) {
    buffer.back() = {};
    check(plumb_get(copied, 1, 0, buffer.data(), std::ssize(buffer)));
    check(plumb_flush(copied, 1));
    EXPECT_EQ(buffer.back(), source.all().back());
  }
  stop = true;
  mover.join();
}

// For a job in which nothing can be moved.
TEST(Unmoved, WindowWorksAsWithoutTheSetting) {
  const Pages pages(4);
  const Window window(pages.all(), kMoving);
  EXPECT_EQ(window.setting(), "false");
  EXPECT_EQ(sharing_of(pages.all()), "pppp");
  pass_on(window, 0, pages.all(), 1);
}

}  // namespace

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  if (!drop_capabilities()) return 1;
  check(plumb_init(&world));
  rank = plumb_team_rank(world);
  ranks = plumb_team_size(world);
  const int failed = RUN_ALL_TESTS();
  check(plumb_finalize());
  return failed;
}
