// Counts and displacements past 32 bits. Touching memory is the cost here, so all transfers use the
// same 2.4 GB at each end, in huge pages where the kernel grants them.

#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <memory>

#include "harness/window.hpp"

namespace mpitest {
namespace {

constexpr MPI_Aint kGiB = MPI_Aint{1} << 30;
constexpr int kLargeDoubles = 300'000'000;
constexpr MPI_Aint kLargeBytes = MPI_Aint{8} * kLargeDoubles;
constexpr MPI_Aint kLargeStart = 5 * kGiB / 2;  // So that the transfers cross 4 GiB.

void ask_for_huge_pages(unsigned char* memory) {
  const MPI_Aint into_page = address_of(memory) % sysconf(_SC_PAGESIZE);
  madvise(memory - into_page, kLargeBytes, MADV_HUGEPAGE);
}

// Every word of a round differs from every other, in all rounds.
std::uint64_t large_word(MPI_Aint offset, std::uint64_t round) {
  return (static_cast<std::uint64_t>(offset) + round) * 0x9e3779b97f4a7c15U;
}

void fill_large(unsigned char* memory, MPI_Aint bytes, std::uint64_t round) {
  for (MPI_Aint at = 0; at < bytes; at += 8) store(memory + at, large_word(at, round));
}

// Over the bytes `from` ... `to` - 1.
MPI_Aint wrong_words(const unsigned char* memory, MPI_Aint from, MPI_Aint to, std::uint64_t round) {
  MPI_Aint wrong = 0;
  for (MPI_Aint at = from; at < to; at += 8) {
    wrong += load<std::uint64_t>(memory + at) != large_word(at, round) ? 1 : 0;
  }
  return wrong;
}

constexpr MPI_Aint kPastIntBytes = 2 * kGiB + 8;

// As one count where the host has MPI 4's calls, and otherwise as one element.
void put_past_int(const unsigned char* source, MPI_Aint displacement, MPI_Win window) {
#if MPI_VERSION >= 4
  MPI_Put_c(source, kPastIntBytes, MPI_BYTE, 1, displacement, kPastIntBytes, MPI_BYTE, window);
#else
  const Type word(MPI_Type_contiguous, 8, MPI_BYTE);
  const Type all(MPI_Type_contiguous, static_cast<int>(kPastIntBytes / 8), word.handle());
  MPI_Put(source, 1, all.handle(), 1, displacement, 1, all.handle(), window);
#endif
}

void send_large(const Job& job, const Window& window) {
  const auto buffer = std::make_unique_for_overwrite<std::array<unsigned char, kLargeBytes>>();
  unsigned char* const data = buffer->data();
  ask_for_huge_pages(data);
  const MPI_Aint start = window.at(1, kLargeStart);
  const LockAll epoch(window);

  fill_large(data, kLargeBytes, 1);
  MPI_Put(data, kLargeDoubles, MPI_DOUBLE, 1, start, kLargeDoubles, MPI_DOUBLE, window.handle());
  MPI_Win_flush(1, window.handle());
  job.notify(1);
  fill_large(data, kLargeBytes, 2);
  job.await(1);

  put_past_int(data, start, window.handle());
  const int beyond = 12345;
  window.put(beyond, 1, 5 * kGiB - 4);
  MPI_Win_flush(1, window.handle());
  job.notify(1);

  std::memset(data, 0, kLargeBytes);
  int received = 0;
  MPI_Get(data, kLargeDoubles, MPI_DOUBLE, 1, start, kLargeDoubles, MPI_DOUBLE, window.handle());
  window.get(received, 1, 5 * kGiB - 4);
  MPI_Win_flush(1, window.handle());
  EXPECT_EQ(wrong_words(data, 0, kPastIntBytes, 2), 0);
  EXPECT_EQ(wrong_words(data, kPastIntBytes, kLargeBytes, 1), 0);
  EXPECT_EQ(received, beyond);
}

void receive_large(const Job& job, const Window& window) {
  const LockAll epoch(window);
  job.await(0);
  MPI_Win_sync(window.handle());
  EXPECT_EQ(wrong_words(window.base() + kLargeStart, 0, kLargeBytes, 1), 0);
  job.notify(0);
  job.await(0);
  MPI_Win_sync(window.handle());
  EXPECT_EQ(load<int>(window.base() + 5 * kGiB - 4), 12345);
}

WINDOW_TEST(HeavyS12, EveryByteArrivesPastFourGiB, 2, kEveryFlavor) {
  const Window window(job, job.rank == 1 ? 5 * kGiB : 0);
  if (job.rank == 1) ask_for_huge_pages(window.base() + kLargeStart);
  job.barrier();
  (job.rank == 0 ? send_large : receive_large)(job, window);
  job.barrier();
}

}  // namespace
}  // namespace mpitest
