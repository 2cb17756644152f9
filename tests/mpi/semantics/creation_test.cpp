// Making windows and memory: alignment hints, failures on one rank, and communicators.

#include <array>
#include <cstdlib>

#include "harness/leaks.hpp"
#include "harness/refusal.hpp"

namespace mpitest {
namespace {

constexpr MPI_Aint kFourTiB = MPI_Aint{4} << 40;

struct Request {
  MPI_Aint bytes = 64;
  int unit = 1;
  Hints hints{};
  std::size_t shift = 0;
};

// Only rank 1 asks for `bad`. The others' valid calls must fail with it, and leave a job that can
// make the next window.
Outcome with_one_bad_rank(const Job& job, const Request& bad) {
  const Request request = job.rank == 1 ? bad : Request{};
  const Info info(request.hints);
  alignas(64) std::array<unsigned char, 128> memory{};
  void* base = nullptr;
  MPI_Win window = MPI_WIN_NULL;
  Outcome outcome = attempt(job, [&] {
    if (job.is(kDynamic)) return MPI_Win_create_dynamic(info.handle(), job.comm, &window);
    if (job.is(kCreated)) {
      return MPI_Win_create(&memory.at(request.shift), request.bytes, request.unit, info.handle(),
                            job.comm, &window);
    }
    const auto allocate = job.is(kShared) ? MPI_Win_allocate_shared : MPI_Win_allocate;
    return allocate(request.bytes, request.unit, info.handle(), job.comm, &base, &window);
  });
  EXPECT_TRUE(window == MPI_WIN_NULL);

  const Window next(job, ints({0}));
  MPI_Win_fence(0, next.handle());
  next.put(job.rank, job.next());
  MPI_Win_fence(0, next.handle());
  EXPECT_EQ(load<int>(next.base()), job.previous());
  return outcome;
}

WINDOW_TEST(Creation, ABadAlignmentOnOneRankFailsAll, 3, kAllocated | kShared) {
  for (const std::string value : {"48", "-64", "lots", "2147483648"}) {
    EXPECT_TRUE(with_one_bad_rank(job, {.hints = {{"mpi_minimum_memory_alignment", value}}})
                    .says({"rank 1", "mpi_minimum_memory_alignment", value}));
  }
}

WINDOW_TEST(Creation, FourTiBOnOneRankFailsAll, 3, kAllocated | kShared) {
  const Outcome outcome = with_one_bad_rank(job, {.bytes = kFourTiB});
  EXPECT_TRUE(outcome.is(MPI_ERR_NO_MEM));
  EXPECT_TRUE(outcome.says({"4 TiB"}) || outcome.says({std::to_string(kFourTiB)}))
      << outcome.message;
}

WINDOW_TEST(Creation, ABadSizeOrUnitOnOneRankFailsAll, 3, kAllocated | kShared | kCreatedOnMalloc) {
  EXPECT_TRUE(with_one_bad_rank(job, {.bytes = -1}).is(MPI_ERR_SIZE));
  if (job.is(kShared)) return;
  EXPECT_TRUE(with_one_bad_rank(job, {.unit = 0}).is(MPI_ERR_DISP));
  EXPECT_TRUE(with_one_bad_rank(job, {.unit = -4}).is(MPI_ERR_DISP));
}

WINDOW_TEST(Creation, ABadSettingOnOneRankFailsAll, 3, kAllocated | kShared | kOnMalloc) {
  EXPECT_TRUE(with_one_bad_rank(job, {.hints = {{"plumb_misaligned_atomics", "maybe"}}})
                  .says({"rank 1", "plumb_misaligned_atomics", "maybe"}));
}

WINDOW_TEST(Creation, OneRankCannotDeclineWhatAnotherInsistsOn, 3, kAllocated) {
  const std::array<std::string, 3> wishes{"auto", "false", "true"};
  const Info info(Hints{{"plumb_serve", wishes.at(job.rank)}});
  MPI_Win window = MPI_WIN_NULL;
  EXPECT_TRUE(attempt(job, [&] {
                return MPI_Win_create_dynamic(info.handle(), job.comm, &window);
              }).says({"plumb_serve is true", "rank 1"}));
  EXPECT_TRUE(window == MPI_WIN_NULL);
}

WINDOW_TEST(Creation, ABadAlignmentMeansNothingToOwnMemory, 2, kCreatedOnMalloc) {
  const Window window(job, 64, {.hints = {{"mpi_minimum_memory_alignment", "48"}}});
  const Info odd(Hints{{"mpi_minimum_memory_alignment", "lots"}});
  EXPECT_EQ(MPI_Win_set_info(window.handle(), odd.handle()), MPI_SUCCESS);
  EXPECT_EQ(hints_of(window.handle())["plumb_serve"], "true");
}

WINDOW_TEST(Creation, ASharedWindowTakesAnyUnit, 2, kShared) {
  for (const int unit : {0, -4}) {
    const Window window(job, ints({-1}), {.unit = unit});
    MPI_Win_fence(0, window.handle());
    window.put(job.rank, job.next());
    MPI_Win_fence(0, window.handle());
    EXPECT_EQ(load<int>(window.base()), job.previous());
  }
}

WINDOW_TEST(Creation, ABrokenPromiseOnOneRankFailsAll, 3, kCreatedOnMalloc) {
  EXPECT_TRUE(with_one_bad_rank(job, {.hints = {{"plumb_assert_alignment", "64"}}, .shift = 8})
                  .says({"rank 1", "plumb_assert_alignment", "64"}));
}

WINDOW_TEST(Creation, EachRankHasItsOwnAlignmentSizeAndUnit, 4, kAllocated | kShared) {
  const std::array<std::string, 4> asked{"0", "8", "65536", "512"};
  constexpr std::array<std::uintptr_t, 4> kGranted{128, 128, 65536, 512};
  const int unit = 1 << job.rank;
  Bytes expected(3 * unit + 1);
  const Window window(
      job, expected,
      {.unit = unit, .hints = {{"mpi_minimum_memory_alignment", asked.at(job.rank)}}});
  EXPECT_TRUE(aligned(window.base(), kGranted.at(job.rank)));
  EXPECT_EQ(hints_of(window.handle())["mpi_minimum_memory_alignment"],
            std::to_string(kGranted.at(job.rank)));
  {
    const LockAll epoch(window);
    MPI_Put("x", 1, MPI_CHAR, job.next(), 3, 1, MPI_CHAR, window.handle());
  }
  expected.back() = 'x';
  EXPECT_TRUE(window.holds(expected));
}

WINDOW_TEST(Creation, APreferredAlignmentIsMetOrReduced, 2, kAllocated | kShared | kOnAllocMem) {
  const Window met(job, 100, {.hints = {{"plumb_preferred_alignment", "1048576"}}});
  EXPECT_TRUE(aligned(met.base(), 1048576));
  const Window reduced(job, 100, {.hints = {{"plumb_preferred_alignment", "1099511627776"}}});
  EXPECT_TRUE(aligned(reduced.base(), 128));
}

JOB_TEST(Creation, AllocMemRefusesWhatItCannotGive, 1) {
  void* memory = nullptr;
  EXPECT_REFUSED(job, MPI_ERR_NO_MEM, MPI_Alloc_mem(kFourTiB, MPI_INFO_NULL, &memory));
  const Info odd(Hints{{"mpi_minimum_memory_alignment", "48"}});
  EXPECT_TRUE(attempt(job, [&] { return MPI_Alloc_mem(64, odd.handle(), &memory); }).says({"48"}));

  MPI_Alloc_mem(0, MPI_INFO_NULL, &memory);
  MPI_Free_mem(memory);
  MPI_Alloc_mem(1024, MPI_INFO_NULL, &memory);
  EXPECT_REFUSED(job, MPI_ERR_BASE, MPI_Free_mem(static_cast<char*>(memory) + 128));
  MPI_Free_mem(memory);
  EXPECT_REFUSED(job, MPI_ERR_BASE, MPI_Free_mem(memory));
}

JOB_TEST(Creation, FreeMemTakesWhatMallocGave, 1) {
  EXPECT_EQ(MPI_Free_mem(std::malloc(100)), MPI_SUCCESS);
  static double fixed = 0;
  EXPECT_REFUSED(job, MPI_ERR_BASE, MPI_Free_mem(&fixed));
  EXPECT_REFUSED(job, MPI_ERR_BASE, MPI_Free_mem(__builtin_frame_address(0)));
}

WINDOW_TEST(Creation, OnlyADynamicWindowHasRegions, 2, kEveryFlavor) {
  const Window window(job, 64);
  MPI_Win win = window.handle();
  int other = 0;
  Segment segment;
  if (job.is(kDynamic)) {
    EXPECT_REFUSED(window, MPI_ERR_RMA_FLAVOR,
                   MPI_Win_shared_query(win, 0, &segment.size, &segment.unit, &segment.base));
    EXPECT_REFUSED(window, MPI_ERR_RMA_ATTACH, MPI_Win_detach(win, nullptr));
  } else {
    EXPECT_REFUSED(window, MPI_ERR_RMA_FLAVOR, MPI_Win_attach(win, &other, sizeof other));
    EXPECT_REFUSED(window, MPI_ERR_RMA_FLAVOR, MPI_Win_detach(win, &other));
  }
}

// Each rank's neighbour in `comm` learns its rank in the job.
void pass_ranks_around(const Job& job, MPI_Comm comm) {
  const Job part(comm, job.flavor);
  const Window window(part, ints({-1}));
  MPI_Win_fence(0, window.handle());
  window.put(job.rank, part.next());
  MPI_Win_fence(0, window.handle());
  EXPECT_EQ(load<int>(window.base()), part.gather(job.rank)[part.previous()]);
}

// The hosts give siblings the same context, and a freed communicator's handle to the next.
WINDOW_TEST(Creation, SiblingCommunicatorsMakeWindowsAtOnce, 4, kEveryFlavor) {
  for (const int colour : {job.rank % 2, job.rank / 2, job.rank == 1 ? 1 : 0}) {
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Comm_split(job.comm, colour, -job.rank, &comm);
    pass_ranks_around(job, comm);
    pass_ranks_around(job, comm);
    MPI_Comm_free(&comm);
  }
}

WINDOW_TEST(Creation, AWindowOutlivesItsCommunicator, 3, kAllocated | kShared) {
  MPI_Comm reversed = MPI_COMM_NULL;
  MPI_Comm_split(job.comm, 0, -job.rank, &reversed);
  const Window window(Job(reversed, job.flavor), ints({-1}));
  MPI_Comm_free(&reversed);

  // Groups name processes, whichever communicator they come from.
  MPI_Win_post(Group(job, {job.previous()}).handle(), 0, window.handle());
  MPI_Win_start(Group(job, {job.next()}).handle(), 0, window.handle());
  window.put(job.rank, job.size - 1 - job.next());
  MPI_Win_complete(window.handle());
  MPI_Win_wait(window.handle());
  EXPECT_EQ(load<int>(window.base()), job.previous());

  MPI_Group group = MPI_GROUP_NULL;
  MPI_Win_get_group(window.handle(), &group);
  int relation = MPI_UNEQUAL;
  MPI_Group_compare(group, Group(job, {2, 1, 0}).handle(), &relation);
  EXPECT_EQ(relation, MPI_IDENT);
  MPI_Group_free(&group);
}

JOB_TEST(Creation, OnlyAnIntracommunicatorHasWindows, 2) {
  MPI_Comm inter = MPI_COMM_NULL;
  excusing_leaks([&] { MPI_Intercomm_create(MPI_COMM_SELF, 0, job.comm, job.next(), 0, &inter); });
  MPI_Comm_set_errhandler(inter, MPI_ERRORS_RETURN);
  MPI_Win window = MPI_WIN_NULL;
  EXPECT_REFUSED(job, MPI_ERR_COMM, MPI_Win_create_dynamic(MPI_INFO_NULL, inter, &window));
  EXPECT_REFUSED(job, MPI_ERR_COMM, MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_NULL, &window));

  MPI_Comm merged = MPI_COMM_NULL;
  MPI_Intercomm_merge(inter, 1 - job.rank, &merged);
  MPI_Comm_set_errhandler(merged, MPI_ERRORS_ARE_FATAL);
  pass_ranks_around(Job(job.comm, kAllocated), merged);
  MPI_Comm_free(&merged);
  MPI_Comm_free(&inter);
}

// plumb wires up through the program's communicator, and must send nothing that it could receive.
WINDOW_TEST(Creation, APendingWildcardReceiveIsLeftAlone, 2, kAllocated) {
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Comm_dup(job.comm, &comm);
  int message = -1;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Irecv(&message, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &request);
  pass_ranks_around(job, comm);
  MPI_Send(&job.rank, 1, MPI_INT, job.next(), 0, comm);
  wait_politely(request);
  EXPECT_EQ(message, job.next());
  MPI_Comm_free(&comm);
}

}  // namespace
}  // namespace mpitest
