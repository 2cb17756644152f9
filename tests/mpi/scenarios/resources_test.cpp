// Many windows, and the limits of a process.

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <filesystem>
#include <fstream>

#include "harness/refusal.hpp"

namespace mpitest {
namespace {

struct Usage {
  Usage() {
    std::ifstream("/proc/self/statm") >> mapped_bytes >> resident_bytes;
    mapped_bytes *= sysconf(_SC_PAGESIZE);
    resident_bytes *= sysconf(_SC_PAGESIZE);
    descriptors = std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
    std::ifstream maps("/proc/self/maps");
    for (std::string line; std::getline(maps, line);) ++mappings;
  }

  std::int64_t mapped_bytes = 0;
  std::int64_t resident_bytes = 0;
  std::int64_t descriptors = 0;
  std::int64_t mappings = 0;
};

class LoweredLimit {
 public:
  LoweredLimit(int resource, rlim_t value) : resource_(resource) {
    EXPECT_EQ(getrlimit(resource_, &original_), 0);
    const rlimit lowered{value, original_.rlim_max};
    EXPECT_EQ(setrlimit(resource_, &lowered), 0);
  }
  LoweredLimit(const LoweredLimit&) = delete;
  LoweredLimit& operator=(const LoweredLimit&) = delete;
  ~LoweredLimit() { setrlimit(resource_, &original_); }

 private:
  int resource_;
  rlimit original_{};
};

void cycle_windows(const Job& job, int count) {
  constexpr std::array kFlavors{kAllocated, kCreatedOnMalloc, kCreatedOnAllocMem, kDynamicOnMalloc,
                                kDynamicOnAllocMem};
  for (int index = 0; index < count; ++index) {
    const Window window(Job(job.comm, kFlavors.at(index % kFlavors.size())), 4096);
    MPI_Win_fence(MPI_MODE_NOPRECEDE, window.handle());
    window.put(index, job.next());
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window.handle());
    ASSERT_EQ(load<int>(window.base()), index);
  }
}

JOB_TEST(HeavyS24, TenThousandWindowsLeaveNothingBehind, 2) {
  cycle_windows(job, 200);
  const Usage before;
  cycle_windows(job, 10000);
  const Usage after;
  EXPECT_EQ(after.descriptors, before.descriptors);
  EXPECT_LE(after.mappings, before.mappings + 8);
  // About 100 bytes a window.
  EXPECT_LE(after.resident_bytes, before.resident_bytes + (1 << 20));
}

// Allocates up to `most` windows, and frees them after the first refusal, which it returns.
Outcome keep_windows(const Job& job, MPI_Aint bytes, std::size_t most) {
  std::vector<MPI_Win> kept;
  Outcome outcome(MPI_SUCCESS);
  while (outcome.error_class == MPI_SUCCESS && kept.size() < most) {
    outcome = attempt(job, [&] {
      void* base = nullptr;
      MPI_Win window = MPI_WIN_NULL;
      const int code = MPI_Win_allocate(bytes, 1, MPI_INFO_NULL, job.comm, &base, &window);
      if (code == MPI_SUCCESS) kept.push_back(window);
      return code;
    });
  }
  const std::vector<std::int64_t> counts = job.gather(std::ssize(kept));
  EXPECT_EQ(counts[0], counts[1]) << "the ranks were not refused together";
  for (MPI_Win& window : kept) MPI_Win_free(&window);
  return outcome;
}

JOB_TEST(HeavyS24, OneRankRunsOutOfAddressSpace, 2) {
  constexpr MPI_Aint kWindowBytes = 16 << 20;
  cycle_windows(job, 5);
  const Usage before;
  {
    const LoweredLimit limit(RLIMIT_AS,
                             before.mapped_bytes + (job.rank == 1 ? 20 : 1000) * kWindowBytes);
    const Outcome outcome = keep_windows(job, kWindowBytes, 100);
    EXPECT_TRUE(outcome.is(MPI_ERR_NO_MEM));
    EXPECT_TRUE(outcome.says({"rank 1", "memory"}));
    cycle_windows(job, 5);
  }
  EXPECT_EQ(Usage().descriptors, before.descriptors);
}

// A window need not hold a descriptor, so the limit may never be reached.
JOB_TEST(HeavyS24, OneRankRunsOutOfDescriptors, 2) {
  cycle_windows(job, 5);
  const Usage before;
  for (const rlim_t most : {rlim_t{3}, static_cast<rlim_t>(before.descriptors) + 20}) {
    const LoweredLimit limit(RLIMIT_NOFILE, job.rank == 1 ? most : before.descriptors + 500);
    const Outcome outcome = keep_windows(job, 4096, 200);
    if (outcome.error_class != MPI_SUCCESS) {
      EXPECT_TRUE(outcome.says({"rank 1", "open files"}));
    }
  }
  cycle_windows(job, 5);
  EXPECT_EQ(Usage().descriptors, before.descriptors);
}

// The job's exit status shows whether MPI_Finalize copes.
JOB_TEST(S40, AForkedChildStoresToItsOwnCopyOfAllocMemMemory, 2) {
  int* cell = nullptr;
  MPI_Win window = MPI_WIN_NULL;
  MPI_Alloc_mem(sizeof(int), MPI_INFO_NULL, &cell);
  *cell = 1;
  MPI_Win_create(cell, sizeof(int), 1, MPI_INFO_NULL, job.comm, &window);
  const pid_t child = fork();
  if (child == 0) _exit(++*cell);
  int status = 0;
  EXPECT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(WEXITSTATUS(status), 2);
  EXPECT_EQ(*cell, 1);
  MPI_Win_fence(0, window);
  MPI_Accumulate(&job.rank, 1, MPI_INT, job.next(), 0, 1, MPI_INT, MPI_SUM, window);
  MPI_Win_fence(0, window);
  EXPECT_EQ(*cell, 1 + job.previous());
  MPI_Win_free(&window);
  MPI_Free_mem(cell);
}

JOB_TEST(S24, AWindowIsLeftForFinalize, 2) {
  int* cell = nullptr;
  MPI_Win window = MPI_WIN_NULL;
  MPI_Win_allocate(sizeof(int), 1, MPI_INFO_NULL, job.comm, &cell, &window);
  MPI_Win_fence(0, window);
  MPI_Put(&job.rank, 1, MPI_INT, job.next(), 0, 1, MPI_INT, window);
  MPI_Win_fence(0, window);
  EXPECT_EQ(*cell, job.previous());
}

}  // namespace
}  // namespace mpitest
