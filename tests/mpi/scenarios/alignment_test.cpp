// Alignment and odd sizes.

#include <array>
#include <numeric>

#include "harness/refusal.hpp"

namespace mpitest {
namespace {

constexpr std::size_t kDefaultAlignment = 128;

WINDOW_TEST(S01, OddSizesAreAlignedAndEndWhereTheySay, 3, kAllocated | kShared | kOnAllocMem) {
  constexpr std::array<int, 3> kSizes{17, 1, 4099};
  Bytes expected = noise(kSizes.at(job.rank), job.rank);
  const Window window(job, expected);
  EXPECT_TRUE(aligned(window.base(), alignof(long double)));
  EXPECT_TRUE(aligned(window.base(), kDefaultAlignment));

  const int peer = job.next();
  const unsigned char flipped = ~noise(kSizes.at(peer), peer).back();
  {
    const LockAll epoch(window);
    MPI_Put(&flipped, 1, MPI_BYTE, peer, window.at(peer, kSizes.at(peer) - 1), 1, MPI_BYTE,
            window.handle());
  }
  expected.back() = ~expected.back();
  EXPECT_TRUE(window.holds(expected));
}

WINDOW_TEST(S02, RequestedAlignmentHoldsInEveryMapping, 3,
            kAllocated | kShared | kCreatedOnAllocMem) {
  for (const std::size_t alignment : {64, 4096, 2097152}) {
    SCOPED_TRACE(alignment);
    const Window window(job, noise(100, job.rank),
                        {.hints = {{"mpi_minimum_memory_alignment", std::to_string(alignment)}}});
    EXPECT_TRUE(aligned(window.base(), alignment));
    for (int rank = 0; rank < job.size; ++rank) {
      const Segment segment = shared_segment(window, rank);
      if (segment.size == 0 && !job.is(kShared)) continue;
      EXPECT_TRUE(aligned(segment.base, alignment)) << "rank " << rank;
      EXPECT_TRUE(same_bytes({segment.base, segment.base + segment.size}, noise(100, rank)));
    }
  }
}

WINDOW_TEST(S03, AlignmentBindsOnlyTheFirstContiguousSegment, 4, kShared) {
  constexpr std::array<int, 4> kSizes{0, 13, 0, 24};
  const Window window(
      job, Bytes(kSizes.at(job.rank)),
      {.hints = {{"mpi_minimum_memory_alignment", "128"}, {"alloc_shared_noncontig", "false"}}});
  unsigned char* const first = shared_segment(window, 1).base;
  EXPECT_TRUE(aligned(first, 128));
  EXPECT_EQ(shared_segment(window, 2).base - first, 13);
  EXPECT_EQ(shared_segment(window, 3).base - first, 13);
  EXPECT_TRUE(window.base() != nullptr);
  EXPECT_TRUE(window.base() == shared_segment(window, job.rank).base);
  for (int rank = 0; rank < job.size; ++rank) {
    EXPECT_TRUE(shared_segment(window, rank).base != nullptr);
    EXPECT_EQ(shared_segment(window, rank).size, kSizes.at(rank));
  }

  const Bytes sent = noise(24, 1);
  if (job.rank == 0) {
    const LockAll epoch(window);
    MPI_Put(sent.data(), 24, MPI_BYTE, 3, 0, 24, MPI_BYTE, window.handle());
  }
  job.barrier();
  EXPECT_TRUE(same_bytes({first + 13, first + 37}, sent));
}

// Where an int64 of rank 0 has three bytes in one cache line and five in the next.
MPI_Aint across_cache_lines(const Window& window) { return 253 - window.address(0) % 128; }

WINDOW_TEST(S04, MisalignedAtomicIsRefused, 4, kEveryFlavor) {
  const Bytes before = noise(512, 1);
  const Window window(job, before, {.shift = 1});
  {
    const LockAll epoch(window);
    const std::int64_t one = 1;
    std::int64_t old = -7;
    const MPI_Aint cell = window.at(0, across_cache_lines(window));
    EXPECT_TRUE(attempt_at_target(job, window, 0, [&] {
                  return MPI_Fetch_and_op(&one, &old, MPI_INT64_T, 0, cell, MPI_SUM,
                                          window.handle());
                }).says({"align", "bounce"}));
    EXPECT_EQ(old, -7);
  }
  EXPECT_TRUE(window.holds(before));
}

WINDOW_TEST(S04, MisalignedAtomicBouncesAndLosesNothing, 4, kEveryFlavor) {
  constexpr int kAdditions = 10000;
  constexpr std::int64_t kTotal = 40000;
  Bytes expected(512);
  const Window window(job, expected,
                      {.shift = 1, .hints = {{"plumb_misaligned_atomics", "bounce"}}});
  const MPI_Aint cell = across_cache_lines(window);
  const std::int64_t one = 1;
  std::vector<std::int64_t> fetched(kAdditions);
  {
    const LockAll epoch(window);
    for (int index = 0; index < kAdditions; ++index) {
      MPI_Fetch_and_op(&one, &fetched[index], MPI_INT64_T, 0, window.at(0, cell), MPI_SUM,
                       window.handle());
      if (index % 250 == 0) MPI_Win_flush(0, window.handle());
    }
  }
  // Each of 0 ... kTotal - 1 is fetched once.
  EXPECT_EQ(job.sum(std::accumulate(fetched.begin(), fetched.end(), std::int64_t{0})),
            kTotal * (kTotal - 1) / 2);
  if (job.rank == 0) store(&expected[cell], kTotal);
  EXPECT_TRUE(window.holds(expected));
}

WINDOW_TEST(S05, RequestsInTheMiddleOfTwelveBytes, 2, kEveryFlavor) {
  const Window window(job, ints({1, 2, 3}));
  const int peer = job.next();
  const int sent = 40 + job.rank;
  int received = 0;
  {
    const LockAll epoch(window);
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Rput(&sent, 1, MPI_INT, peer, window.at(peer, 4), 1, MPI_INT, window.handle(), &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Win_flush(peer, window.handle());
    MPI_Rget(&received, 1, MPI_INT, peer, window.at(peer, 4), 1, MPI_INT, window.handle(),
             &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    EXPECT_EQ(received, sent);
  }
  EXPECT_TRUE(window.holds(ints({1, 40 + peer, 3})));
}

}  // namespace
}  // namespace mpitest
