// Allocation, the flavors of window, the alignment keys and collective failures.

#include <algorithm>
#include <array>

#include "harness.hpp"

namespace plumb::test {
namespace {

constexpr std::int64_t kFourTiB = std::int64_t{4} << 40;
constexpr const char* kRequired = "mpi_minimum_memory_alignment";

std::string requiring(std::int64_t alignment) {
  return std::string(kRequired) + "=" + std::to_string(alignment);
}

struct Allocated {
  Allocated(decltype(plumb_window_allocate)* allocate, std::int64_t bytes, std::int64_t alignment,
            const std::string& info) {
    void* memory = nullptr;
    MUST(allocate(world, bytes, alignment, info.c_str(), &memory, &window));
    base = static_cast<unsigned char*>(memory);
  }
  ~Allocated() { MUST(plumb_window_free(&window)); }

  std::pair<unsigned char*, std::int64_t> segment(int rank) const {
    void* start = nullptr;
    std::int64_t bytes = -1;
    MUST(plumb_window_segment(window, rank, &start, &bytes));
    return {static_cast<unsigned char*>(start), bytes};
  }

  plumb_window window{};
  unsigned char* base = nullptr;
};

TEST(Memory, AllocationsOfAnySizeAreAlignedAndApart) {
  constexpr std::array<std::int64_t, 8> kSizes{0, 1, 17, 127, 128, 129, 4099, 1 << 20 | 1};
  std::array<void*, kSizes.size()> blocks{};
  for (std::size_t i = 0; i < kSizes.size(); ++i) {
    MUST(plumb_alloc(kSizes[i], 0, nullptr, &blocks[i]));
    EXPECT_TRUE(is_aligned(blocks[i], 128)) << kSizes[i];
    std::memset(blocks[i], static_cast<int>(i), kSizes[i]);
  }
  for (std::size_t i = 0; i < kSizes.size(); ++i) {
    EXPECT_TRUE(same_bytes(blocks[i], Data(kSizes[i], i)));
    MUST(plumb_free(blocks[i]));
  }
}

TEST(Memory, AnAllocationMeetsTheLargestRequestForAlignment) {
  struct Case {
    std::int64_t argument;
    const char* info;
    std::uintptr_t expected;
  };
  for (const Case& c : {Case{1, "", 128}, Case{4096, "", 4096}, Case{1 << 30, "", 1 << 30},
                        Case{0, "mpi_minimum_memory_alignment=0", 128},
                        Case{0, "mpi_minimum_memory_alignment=8", 128},
                        Case{256, " MPI_minimum_memory_alignment = 2 MiB ;\r\n", 2 << 20},
                        Case{2 << 20, "mpi_minimum_memory_alignment=256", 2 << 20},
                        Case{0, "other_library=1;;plumb_preferred_alignment=64k", 64 << 10}}) {
    std::array<void*, 3> blocks{};
    for (void*& block : blocks) {
      MUST(plumb_alloc(100, c.argument, c.info, &block));
      EXPECT_TRUE(is_aligned(block, c.expected)) << c.argument << " " << c.info;
    }
    for (void* block : blocks) MUST(plumb_free(block));
  }
}

TEST(Memory, BadAllocationsAreRefused) {
  void* block = nullptr;
  REFUSED(plumb_alloc(8, 48, nullptr, &block), PLUMB_ERR_ARGUMENT, "48", "power of two");
  REFUSED(plumb_alloc(8, std::int64_t{2} << 30, nullptr, &block), PLUMB_ERR_ARGUMENT, "1 GiB");
  REFUSED(plumb_alloc(8, 0, requiring(48).c_str(), &block), PLUMB_ERR_SETTING, kRequired, "48");
  REFUSED(plumb_alloc(kFourTiB, 0, nullptr, &block), PLUMB_ERR_NO_MEMORY, "4398046511104");
  REFUSED(plumb_alloc(INT64_MAX, 0, nullptr, &block), PLUMB_ERR_NO_MEMORY);
  for (const char* info : {"no_locks", "=1", "no_locks=true, same_size=true"}) {
    REFUSED(plumb_alloc(8, 0, info, &block), PLUMB_ERR_SETTING, info, "key=value; key=value");
  }
  EXPECT_EQ(block, nullptr);

  MUST(plumb_alloc(256, 0, nullptr, &block));
  REFUSED(plumb_free(static_cast<char*>(block) + 128), PLUMB_ERR_ARGUMENT);
  REFUSED(plumb_free(&block), PLUMB_ERR_ARGUMENT);
  MUST(plumb_free(block));
  REFUSED(plumb_free(block), PLUMB_ERR_ARGUMENT);
  MUST(plumb_free(nullptr));
}

TEST(Memory, WindowsOfAnySizeAreAlignedZeroedAndEndWhereTheySay) {
  constexpr std::array<std::int64_t, 6> kSizes{17, 1, 4099, 0, 8192, 127};
  for (std::size_t turn = 0; turn < kSizes.size(); ++turn) {
    const auto size_of = [&](int rank) { return kSizes[(turn + rank) % kSizes.size()]; };
    const Allocated made(plumb_window_allocate, size_of(me), 0, "");
    EXPECT_TRUE(is_aligned(made.base, 128));
    Data expected(size_of(me));
    EXPECT_TRUE(same_bytes(made.base, expected));

    const unsigned char mark = 0xa5;
    MUST(plumb_fence(made.window, 0));
    if (size_of(right) > 0) MUST(plumb_put(made.window, right, size_of(right) - 1, &mark, 1));
    REFUSED(plumb_put(made.window, right, size_of(right), &mark, 1), PLUMB_ERR_RANGE);
    MUST(plumb_put(made.window, right, 0, nullptr, 0));
    MUST(plumb_fence(made.window, 0));
    if (!expected.empty()) expected.back() = mark;
    EXPECT_TRUE(same_bytes(made.base, expected));
  }
}

TEST(Memory, EveryRankMayBeEmpty) {
  const Allocated made(plumb_window_allocate, 0, 0, "");
  EXPECT_TRUE(is_aligned(made.base, 128));
  plumb_window created{};
  MUST(plumb_window_create(world, nullptr, 0, nullptr, &created));
  MUST(plumb_fence(created, 0));
  MUST(plumb_get(created, right, 0, nullptr, 0));
  MUST(plumb_fence(created, 0));
  MUST(plumb_window_free(&created));
}

constexpr std::array<std::int64_t, 4> kWindowAlignments{64, 4096, 2 << 20, 1 << 30};

void expect_each_rank_aligned(decltype(plumb_window_allocate)* allocate, const std::string& info) {
  for (std::size_t turn = 0; turn < kWindowAlignments.size(); ++turn) {
    const auto asked_by = [&](int rank) { return kWindowAlignments[(turn + rank) % 4]; };
    const Allocated made(allocate, 100, 0, info + requiring(asked_by(me)));
    const std::int64_t least = std::max<std::int64_t>(asked_by(me), 128);
    const std::int64_t reported = std::stoll(info_value(made.window, kRequired));
    EXPECT_GE(reported, least);
    EXPECT_TRUE(is_aligned(made.base, reported));
    for (int rank = 0; rank < ranks; ++rank) {
      const auto [start, bytes] = made.segment(rank);
      EXPECT_TRUE(bytes == 0 || is_aligned(start, std::max<std::int64_t>(asked_by(rank), 128)));
    }
  }
}

TEST(Memory, EachRankGetsItsOwnAlignment) { expect_each_rank_aligned(plumb_window_allocate, ""); }

TEST(Memory, EachRankGetsItsOwnAlignmentInASharedWindow) {
  expect_each_rank_aligned(plumb_window_allocate_shared, "alloc_shared_noncontig=true;");
}

TEST(Memory, APreferredAlignmentIsMetIfItCanBeAndNeverFails) {
  const Allocated met(plumb_window_allocate, 100, 0, "plumb_preferred_alignment=2M");
  EXPECT_TRUE(is_aligned(met.base, 2 << 20));
  const Allocated past_the_limit(plumb_window_allocate, 100, 0, "plumb_preferred_alignment=1T");
  EXPECT_TRUE(is_aligned(past_the_limit.base, 128));
}

TEST(Memory, ContiguousSharedSegmentsAdjoin) {
  const auto size_of = [](int rank) { return rank % 2 == 1 || ranks == 1 ? 13 + rank : 0; };
  const Allocated made(plumb_window_allocate_shared, size_of(me), 4096, "");
  EXPECT_EQ(made.segment(me).first, made.base);
  unsigned char* next = made.segment(0).first;
  EXPECT_TRUE(is_aligned(next, 4096));

  std::memset(made.base, me + 1, size_of(me));
  MUST(plumb_fence(made.window, 0));
  for (int rank = 0; rank < ranks; ++rank) {
    const auto [start, bytes] = made.segment(rank);
    EXPECT_EQ(start, next);
    EXPECT_EQ(bytes, size_of(rank));
    EXPECT_TRUE(same_bytes(start, Data(bytes, rank + 1)));
    next += bytes;
  }
}

TEST(Memory, ASegmentIsTheRanksOwnMemoryOrEmpty) {
  for (const Flavor flavor :
       {Flavor::allocated, Flavor::created_on_malloc, Flavor::created_on_heap}) {
    const Locked window(flavor, 64);
    window.fill(pattern(64, me));
    void* start = nullptr;
    std::int64_t bytes = 0;
    MUST(plumb_window_segment(window, right, &start, &bytes));
    EXPECT_TRUE(bytes == 64 || (bytes == 0 && right != me));
    EXPECT_TRUE(same_bytes(start, pattern(bytes, right)));
    window.settle();
  }
}

TEST(Memory, APromiseOfAlignmentIsChecked) {
  alignas(64) std::array<char, 128> memory{};
  const char* promise = "plumb_assert_alignment=64";
  plumb_window window{};
  REFUSED(plumb_window_create(world, &memory[me == ranks - 1 ? 8 : 0], 64, promise, &window),
          PLUMB_ERR_ALIGNMENT, "plumb_assert_alignment", "64");
  MUST(plumb_window_create(world, memory.data(), 64, promise, &window));
  MUST(plumb_window_free(&window));

  MUST(plumb_window_create_dynamic(world, promise, &window));
  REFUSED(plumb_window_attach(window, &memory[8], 8), PLUMB_ERR_ALIGNMENT, "64");
  MUST(plumb_window_attach(window, &memory[64], 8));
  MUST(plumb_window_free(&window));
}

// Only the last rank asks for something bad.
void expect_failures_leave_nothing(decltype(plumb_window_allocate)* allocate) {
  const bool culprit = me == ranks - 1;
  const std::string named = ranks > 1 ? "rank " + std::to_string(ranks - 1) : "";
  const auto attempt = [&](std::int64_t bytes, std::int64_t alignment, const char* info) {
    void* base = nullptr;
    plumb_window window{};
    const plumb_status status = culprit ? allocate(world, bytes, alignment, info, &base, &window)
                                        : allocate(world, 64, 0, nullptr, &base, &window);
    EXPECT_TRUE(base == nullptr && window.id == 0);
    return status;
  };
  const auto round = [&] {
    REFUSED(attempt(64, 48, ""), PLUMB_ERR_ARGUMENT, named, "48");
    REFUSED(attempt(64, 0, requiring(48).c_str()), PLUMB_ERR_SETTING, named, kRequired, "48");
    REFUSED(attempt(64, 0, "plumb_misaligned_atomics=maybe"), PLUMB_ERR_SETTING, named, "maybe");
    REFUSED(attempt(-5, 0, ""), PLUMB_ERR_SIZE, named, "-5");
    REFUSED(attempt(kFourTiB, 0, ""), PLUMB_ERR_NO_MEMORY, "4398046511104");
    REFUSED(attempt(INT64_MAX, 0, ""), PLUMB_ERR_NO_MEMORY);
    const Allocated next(allocate, 64, 0, "");
  };
  round();  // Connections open on first use.
  const Resources before = Resources::now();
  for (int i = 0; i < 5; ++i) round();
  EXPECT_EQ(Resources::now(), before);
}

TEST(Memory, ABadRequestOnOneRankFailsAllAndLeavesNothing) {
  expect_failures_leave_nothing(plumb_window_allocate);
}

TEST(Memory, ABadSharedRequestOnOneRankFailsAllAndLeavesNothing) {
  expect_failures_leave_nothing(plumb_window_allocate_shared);
}

ON_EACH_FLAVOR(Lifetime);

TEST_P(Lifetime, WindowsComeAndGoWithoutALeak) {
  const auto use_one = [] {
    const Locked window(GetParam(), 4096);
    MUST(plumb_put(window, right, window.at(right, 0), &me, sizeof me));
    window.settle();
    EXPECT_EQ(window.load<int>(0), left);
  };
  use_one();
  const Resources before = Resources::now();
  for (int i = 0; i < 20; ++i) use_one();
  EXPECT_EQ(Resources::now(), before);
}

TEST_P(Lifetime, AnOpenEpochOnOneRankRefusesTheFreeOnAll) {
  const Exposed window(GetParam(), 64);
  if (me == 0) MUST(plumb_lock(window, right, PLUMB_SHARED, 0));
  plumb_window copy = window;
  REFUSED(plumb_window_free(&copy), PLUMB_ERR_SYNC);
  EXPECT_NE(copy.id, 0U);
  if (me == 0) MUST(plumb_unlock(window, right));
}

TEST_P(Lifetime, InfoReportsWhatIsInForce) {
  const char* key = "plumb_misaligned_atomics";
  const Exposed window(GetParam(), 64, "accumulate_ops=same_op");
  EXPECT_EQ(info_value(window, key), "error");
  REFUSED(plumb_window_set_info(
              window, me == 0 ? "plumb_misaligned_atomics=7" : "plumb_misaligned_atomics=bounce"),
          PLUMB_ERR_SETTING, key);
  REFUSED(plumb_window_set_info(window, me == 0 ? "junk" : ""), PLUMB_ERR_SETTING, "junk");
  EXPECT_EQ(info_value(window, key), "error");
  MUST(plumb_window_set_info(window, "plumb_misaligned_atomics=Bounce"));
  EXPECT_EQ(info_value(window, key), "bounce");
  EXPECT_EQ(info_value(window, "accumulate_ops"), "same_op");
}

}  // namespace
}  // namespace plumb::test
