// Wrong calls: each has the standard's error class, and changes nothing.

#include <array>
#include <limits>

#include "harness/refusal.hpp"

namespace mpitest {
namespace {

// The arguments of an operation. They are valid until a case spoils one.
struct Call {
  int count = 2;
  MPI_Datatype type = MPI_INT;
  int rank = 1;
  MPI_Aint displacement = 0;
  int target_count = 2;
  MPI_Datatype target_type = MPI_INT;
  MPI_Op op = MPI_SUM;
};

enum Verbs : std::uint8_t { kPut = 1, kGet = 2, kBulkAtomics = 4, kFetch = 8, kSwap = 16 };
constexpr unsigned kBulk = kPut | kGet | kBulkAtomics;
constexpr unsigned kAtomics = kBulkAtomics | kFetch | kSwap;
constexpr unsigned kAllVerbs = kBulk | kAtomics;

// Aims wrong operations at 64 ints of rank 1, and checks in the end that no byte has moved.
class Victim {
 public:
  explicit Victim(const Job& job) : job_(job), window_(job, before_, {.shift = 16}) {}
  Victim(const Victim&) = delete;
  Victim& operator=(const Victim&) = delete;
  ~Victim() {
    EXPECT_TRUE(window_.holds(before_));
    EXPECT_TRUE(same_bytes(result_, before_));
  }

  const Window& window() const { return window_; }

  // In each form of `verbs`, with and without a request. The displacement counts bytes.
  std::vector<Outcome> outcomes(unsigned verbs, const Call& call) {
    const auto [n, type, rank, offset, target_n, target_type, op] = call;
    const MPI_Aint at = static_cast<std::uint64_t>(window_.at(1)) + offset;
    MPI_Win win = window_.handle();
    const void* const from = source_.data();
    void* const into = result_.data();
    MPI_Request request = MPI_REQUEST_NULL;
    std::vector<Outcome> all;
    const auto record = [&](int code) {
      // Only the target knows the regions of a dynamic window, so its refusal may come later.
      const bool deferred = code == MPI_SUCCESS && job_.is(kDynamic);
      if (deferred) code = MPI_Win_flush(1, win);
      if (deferred) MPI_Wait(&request, MPI_STATUS_IGNORE);
      request = MPI_REQUEST_NULL;
      all.emplace_back(code);
    };

    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    if ((verbs & kPut) != 0) {
      record(MPI_Put(from, n, type, rank, at, target_n, target_type, win));
      record(MPI_Rput(from, n, type, rank, at, target_n, target_type, win, &request));
    }
    if ((verbs & kGet) != 0) {
      record(MPI_Get(into, n, type, rank, at, target_n, target_type, win));
      record(MPI_Rget(into, n, type, rank, at, target_n, target_type, win, &request));
    }
    if ((verbs & kBulkAtomics) != 0) {
      record(MPI_Accumulate(from, n, type, rank, at, target_n, target_type, op, win));
      record(MPI_Raccumulate(from, n, type, rank, at, target_n, target_type, op, win, &request));
      record(MPI_Get_accumulate(from, n, type, into, n, type, rank, at, target_n, target_type, op,
                                win));
      record(MPI_Rget_accumulate(from, n, type, into, n, type, rank, at, target_n, target_type, op,
                                 win, &request));
    }
    if ((verbs & kFetch) != 0) record(MPI_Fetch_and_op(from, into, type, rank, at, op, win));
    if ((verbs & kSwap) != 0) record(MPI_Compare_and_swap(from, from, into, type, rank, at, win));
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
    MPI_Win_set_errhandler(win, MPI_ERRORS_ARE_FATAL);
    return all;
  }

  testing::AssertionResult refuses(unsigned verbs, const Call& call, int error_class) {
    const std::vector<Outcome> all = outcomes(verbs, call);
    for (std::size_t form = 0; form < all.size(); ++form) {
      if (auto verdict = all[form].is(error_class); !verdict) return verdict << "; form " << form;
    }
    return testing::AssertionSuccess();
  }

  static constexpr MPI_Aint kBytes = 256;

 private:
  Job job_;
  Bytes before_ = noise(kBytes, 1);
  Bytes source_ = noise(kBytes, 2);
  Bytes result_ = before_;
  Window window_;
};

WINDOW_TEST(Refusal, AMisalignedAtomicIsExplained, 2, kEveryFlavor) {
  Victim victim(job);
  if (job.rank != 0) return;
  const LockAll epoch(victim.window());
  const Call call{.type = MPI_INT64_T, .displacement = 44, .target_type = MPI_INT64_T};
  const std::string displacement = std::to_string(victim.window().at(1, 44));
  for (const Outcome& outcome : victim.outcomes(kAtomics, call)) {
    EXPECT_TRUE(outcome.says({"rank 1", "displacement " + displacement, "int64", "align", "8",
                              "plumb_misaligned_atomics", "bounce"}));
  }
}

WINDOW_TEST(Refusal, EveryElementOfAnAtomicMustBeAligned, 2, kEveryFlavor) {
  Victim victim(job);
  if (job.rank != 0) return;
  const LockAll epoch(victim.window());
  const std::array<MPI_Aint, 4> offsets{0, 8, 16, 26};
  const Type last_is_off(MPI_Type_create_hindexed_block, 4, 1, offsets.data(), MPI_INT);
  const Type odd_stride(MPI_Type_create_hvector, 4, 1, 6, MPI_INT);
  const Type odd_extent(MPI_Type_create_resized, MPI_INT, 0, 5);
  for (const Call& call :
       {Call{.count = 4, .target_count = 1, .target_type = last_is_off.handle()},
        Call{.count = 4, .target_count = 1, .target_type = odd_stride.handle()},
        Call{.target_type = odd_extent.handle()}, Call{.displacement = 2, .op = MPI_REPLACE}}) {
    for (const Outcome& outcome : victim.outcomes(kBulkAtomics, call)) {
      EXPECT_TRUE(outcome.says({"align", "bounce"}));
    }
  }
}

WINDOW_TEST(Refusal, OutsideTheWindow, 2, kEveryFlavor) {
  Victim victim(job);
  if (job.rank != 0) return;
  const LockAll epoch(victim.window());
  constexpr int kRange = MPI_ERR_RMA_RANGE;
  constexpr MPI_Aint kFar = std::numeric_limits<MPI_Aint>::max() - 3;
  const Type straddling(MPI_Type_vector, 2, 1, 64, MPI_INT);
  const Type below(MPI_Type_vector, 2, 1, -1, MPI_INT);
  const Type wrapping(MPI_Type_create_hvector, 2, 1, kFar / 2 - 2, MPI_INT);
  EXPECT_TRUE(victim.refuses(kAllVerbs, {.displacement = Victim::kBytes}, kRange));
  EXPECT_TRUE(victim.refuses(kBulk, {.displacement = Victim::kBytes - 4}, kRange));
  EXPECT_TRUE(victim.refuses(kPut | kGet, {.displacement = Victim::kBytes - 7}, kRange));
  EXPECT_TRUE(victim.refuses(kAllVerbs, {.displacement = MPI_Aint{1} << 32}, kRange));
  EXPECT_TRUE(victim.refuses(kAllVerbs, {.displacement = kFar - victim.window().at(1)}, kRange));
  for (const Type* type : {&straddling, &below, &wrapping}) {
    EXPECT_TRUE(victim.refuses(kBulk, {.target_count = 1, .target_type = type->handle()}, kRange));
  }
  for (const Outcome& outcome : victim.outcomes(kAllVerbs, {.displacement = -4})) {
    EXPECT_TRUE(outcome.is(kRange) || outcome.is(MPI_ERR_DISP)) << outcome.message;
  }
}

WINDOW_TEST(Refusal, ADisplacementThatOverflowsWithItsUnit, 2, kAllocated | kShared | kCreated) {
  const Window window(job, ints({1, 2}), int_cells());
  {
    const LockAll epoch(window);
    EXPECT_REFUSED(
        window, MPI_ERR_RMA_RANGE,
        MPI_Put(&job.rank, 1, MPI_INT, 1, MPI_Aint{1} << 62, 1, MPI_INT, window.handle()));
  }
  EXPECT_TRUE(window.holds(ints({1, 2})));
}

WINDOW_TEST(Refusal, BadArgumentsOfOperations, 2, kEveryFlavor) {
  Victim victim(job);
  if (job.rank != 0) return;
  const LockAll epoch(victim.window());
  EXPECT_TRUE(victim.refuses(kAllVerbs, {.rank = 2}, MPI_ERR_RANK));
  EXPECT_TRUE(victim.refuses(kAllVerbs, {.rank = -77}, MPI_ERR_RANK));
  EXPECT_TRUE(victim.refuses(kBulk, {.count = -1}, MPI_ERR_COUNT));
  EXPECT_TRUE(victim.refuses(kBulk, {.target_count = -1}, MPI_ERR_COUNT));
  EXPECT_TRUE(victim.refuses(kBulk, {.count = -1, .target_count = -1}, MPI_ERR_COUNT));
  EXPECT_TRUE(victim.refuses(kAllVerbs, {.type = MPI_DATATYPE_NULL}, MPI_ERR_TYPE));
  EXPECT_TRUE(victim.refuses(kBulk, {.target_type = MPI_DATATYPE_NULL}, MPI_ERR_TYPE));

  EXPECT_TRUE(victim.refuses(kPut | kBulkAtomics, {.count = 3}, MPI_ERR_COUNT));
  // Counts that differ are let through, but not past the other checks.
  EXPECT_TRUE(victim.refuses(kBulk, {.displacement = Victim::kBytes - 4, .target_count = 3},
                             MPI_ERR_RMA_RANGE));
  EXPECT_REFUSED(victim.window(), MPI_ERR_BUFFER,
                 MPI_Accumulate(nullptr, 4, MPI_BYTE, 1, victim.window().at(1), 1, MPI_INT,
                                MPI_REPLACE, victim.window().handle()));
  EXPECT_REFUSED(
      victim.window(), MPI_ERR_BUFFER,
      MPI_Put(nullptr, 1, MPI_INT, 1, victim.window().at(1), 1, MPI_INT, victim.window().handle()));
}

WINDOW_TEST(Refusal, TypesAndOperationsThatDoNotGoTogether, 2, kEveryFlavor) {
  Victim victim(job);
  if (job.rank != 0) return;
  const LockAll epoch(victim.window());
  MPI_Op user_op = MPI_OP_NULL;
  MPI_Op_create([](void*, void*, int*, MPI_Datatype*) {}, 1, &user_op);
  const std::vector<std::pair<MPI_Datatype, MPI_Op>> undefined{
      {MPI_INT, MPI_OP_NULL}, {MPI_INT, user_op},        {MPI_INT, MPI_MINLOC},
      {MPI_DOUBLE, MPI_BAND}, {MPI_DOUBLE_INT, MPI_SUM}, {MPI_C_DOUBLE_COMPLEX, MPI_MAX},
  };
  for (const auto& [type, op] : undefined) {
    EXPECT_TRUE(victim.refuses(kBulkAtomics | kFetch, {.type = type, .target_type = type, .op = op},
                               MPI_ERR_OP));
  }
  MPI_Op_free(&user_op);

  const std::array lengths{1, 1};
  const std::array<MPI_Aint, 2> offsets{0, 4};
  const std::array<MPI_Datatype, 2> fields{MPI_INT, MPI_FLOAT};
  const Type mixed(MPI_Type_create_struct, 2, lengths.data(), offsets.data(), fields.data());
  const Type three_ints(MPI_Type_contiguous, 3, MPI_INT);
  EXPECT_TRUE(victim.refuses(kBulkAtomics, {.type = MPI_FLOAT}, MPI_ERR_TYPE));
  EXPECT_TRUE(victim.refuses(kBulkAtomics, {.type = mixed.handle(), .target_type = mixed.handle()},
                             MPI_ERR_TYPE));
  EXPECT_TRUE(victim.refuses(kSwap, {.type = three_ints.handle()}, MPI_ERR_TYPE));
}

WINDOW_TEST(Refusal, OperationsWithNoEpochUnderMpich, 2, kEveryFlavor) {
  if (!kRefusesAsMpich) return;
  Victim victim(job);
  MPI_Win win = victim.window().handle();
  EXPECT_TRUE(victim.refuses(kAllVerbs, {}, MPI_ERR_RMA_SYNC)) << "before any epoch";
  { const LockAll epoch(victim.window()); }
  EXPECT_TRUE(victim.refuses(kAllVerbs, {}, MPI_ERR_RMA_SYNC)) << "after unlock_all";
  { const Lock lock(victim.window(), MPI_LOCK_SHARED, 1); }
  EXPECT_TRUE(victim.refuses(kAllVerbs, {}, MPI_ERR_RMA_SYNC)) << "after unlock";

  MPI_Win_start(MPI_GROUP_EMPTY, 0, win);
  MPI_Win_complete(win);
  EXPECT_TRUE(victim.refuses(kAllVerbs, {}, MPI_ERR_RMA_SYNC)) << "after complete";

  MPI_Win_fence(0, win);
  MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
  EXPECT_TRUE(victim.refuses(kAllVerbs, {}, MPI_ERR_RMA_SYNC)) << "after the last fence";
}

// A program that probes with MPI_ERRORS_RETURN must not use up the host's error codes.
WINDOW_TEST(Refusal, TheTenThousandthIsExplainedLikeTheFirst, 1, kAllocated) {
  const Window window(job, 20000);
  const LockAll epoch(window);
  for (int cell = 1; cell < 20000 - 4; cell += 2) {
    ASSERT_TRUE(attempt(window, [&] {
                  return MPI_Accumulate(&cell, 1, MPI_INT, 0, cell, 1, MPI_INT, MPI_SUM,
                                        window.handle());
                }).says({"displacement " + std::to_string(cell), "bounce"}));
  }
}

}  // namespace
}  // namespace mpitest
