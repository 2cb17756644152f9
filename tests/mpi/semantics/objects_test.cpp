// A window as an MPI object: its name, attributes, handler, hints and handle.

#include <array>

#include "harness/refusal.hpp"

namespace mpitest {
namespace {

// Null if the window lacks it.
void* attribute(MPI_Win window, int key) {
  void* value = nullptr;
  int found = 0;
  MPI_Win_get_attr(window, key, &value, &found);
  return found != 0 ? value : nullptr;
}

std::string name_of(MPI_Win window) {
  std::array<char, MPI_MAX_OBJECT_NAME> name{};
  int length = -1;
  MPI_Win_get_name(window, name.data(), &length);
  return {name.data(), static_cast<std::size_t>(length)};
}

bool has_handler(MPI_Win window, MPI_Errhandler expected) {
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  MPI_Win_get_errhandler(window, &handler);
  const bool same = handler == expected;
  MPI_Errhandler_free(&handler);
  return same;
}

WINDOW_TEST(Object, PredefinedAttributesDescribeThisRanksMemory, 2, kEveryFlavor) {
  const Window window(job, 48 + job.rank, {.unit = 4 + job.rank});
  MPI_Win win = window.handle();
  const bool dynamic = job.is(kDynamic);
  const int flavor = job.is(kAllocated) ? MPI_WIN_FLAVOR_ALLOCATE
                     : job.is(kShared)  ? MPI_WIN_FLAVOR_SHARED
                     : dynamic          ? MPI_WIN_FLAVOR_DYNAMIC
                                        : MPI_WIN_FLAVOR_CREATE;
  EXPECT_TRUE(attribute(win, MPI_WIN_BASE) == (dynamic ? MPI_BOTTOM : window.base()));
  EXPECT_EQ(load<MPI_Aint>(attribute(win, MPI_WIN_SIZE)), dynamic ? 0 : 48 + job.rank);
  EXPECT_EQ(load<int>(attribute(win, MPI_WIN_DISP_UNIT)), dynamic ? 1 : 4 + job.rank);
  EXPECT_EQ(load<int>(attribute(win, MPI_WIN_CREATE_FLAVOR)), flavor);
  EXPECT_EQ(load<int>(attribute(win, MPI_WIN_MODEL)), int{MPI_WIN_UNIFIED});
}

// Each value is a counter of its own deletions.
int counting_key() {
  int key = MPI_KEYVAL_INVALID;
  MPI_Win_create_keyval(
      MPI_WIN_NULL_COPY_FN,
      [](MPI_Win window, int /*key*/, void* value, void* /*extra*/) -> int {
        // The window is still whole.
        EXPECT_EQ(load<MPI_Aint>(attribute(window, MPI_WIN_SIZE)), 8);
        ++*static_cast<int*>(value);
        return MPI_SUCCESS;
      },
      &key, nullptr);
  return key;
}

WINDOW_TEST(Object, AttributesAreDeletedWhenReplacedRemovedOrFreed, 2, kAllocated) {
  std::array<int, 3> deletions{};
  {
    const Window window(job, 8);
    MPI_Win win = window.handle();
    int key = counting_key();
    EXPECT_TRUE(attribute(win, key) == nullptr);
    MPI_Win_set_attr(win, key, &deletions.at(0));
    MPI_Win_set_attr(win, key, &deletions.at(1));
    EXPECT_TRUE(attribute(win, key) == &deletions.at(1));
    EXPECT_EQ(deletions, (std::array{1, 0, 0}));

    MPI_Win_delete_attr(win, key);
    EXPECT_TRUE(attribute(win, key) == nullptr);
    MPI_Win_set_attr(win, key, &deletions.at(2));
    MPI_Win_free_keyval(&key);
    EXPECT_EQ(deletions, (std::array{1, 1, 0}));
  }
  EXPECT_EQ(deletions, (std::array{1, 1, 1}));
}

// A new window may get the handle of the last.
WINDOW_TEST(Object, ANewWindowInheritsNothing, 2, kAllocated | kCreatedOnMalloc) {
  int key = counting_key();
  int deletions = 0;
  for (int round = 0; round < 3; ++round) {
    const Window window(job, 8);
    MPI_Win win = window.handle();
    EXPECT_EQ(name_of(win), "");
    EXPECT_TRUE(attribute(win, key) == nullptr);
    EXPECT_TRUE(has_handler(win, MPI_ERRORS_ARE_FATAL));

    MPI_Win_set_name(win, "the grid");
    MPI_Win_set_attr(win, key, &deletions);
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    EXPECT_EQ(name_of(win), "the grid");
    EXPECT_TRUE(has_handler(win, MPI_ERRORS_RETURN));
  }
  EXPECT_EQ(deletions, 3);
  MPI_Win_free_keyval(&key);
}

std::vector<std::pair<MPI_Win, Outcome>> handled_errors;

void record_error(MPI_Win* window, int* code, ...) {
  handled_errors.emplace_back(*window, Outcome(*code));
}

WINDOW_TEST(Object, ARefusalReachesTheHandlerOnceAndIsReturned, 2, kAllocated) {
  const Window window(job, 8);
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  MPI_Win_create_errhandler(record_error, &handler);
  MPI_Win_set_errhandler(window.handle(), handler);
  EXPECT_TRUE(has_handler(window.handle(), handler));
  MPI_Errhandler_free(&handler);

  handled_errors.clear();
  EXPECT_TRUE(Outcome(MPI_Win_unlock(0, window.handle())).is(MPI_ERR_RMA_SYNC));
  ASSERT_EQ(handled_errors.size(), 1U);
  EXPECT_TRUE(handled_errors[0].first == window.handle());
  EXPECT_TRUE(handled_errors[0].second.is(MPI_ERR_RMA_SYNC));
}

WINDOW_TEST(Object, HandlesSurviveFortranAndDieWithTheWindow, 2, kAllocated) {
  const Window other(job, 8);
  void* base = nullptr;
  MPI_Win window = MPI_WIN_NULL;
  MPI_Win_allocate(8, 1, MPI_INFO_NULL, job.comm, &base, &window);
#if MPI_VERSION >= 5  // The standard ABI has only these conversions.
  EXPECT_NE(MPI_Win_toint(window), MPI_Win_toint(other.handle()));
  EXPECT_TRUE(MPI_Win_fromint(MPI_Win_toint(window)) == window);
#else
  EXPECT_NE(MPI_Win_c2f(window), MPI_Win_c2f(other.handle()));
  EXPECT_TRUE(MPI_Win_f2c(MPI_Win_c2f(window)) == window);
#endif
  MPI_Win_free(&window);
  EXPECT_TRUE(window == MPI_WIN_NULL);
  EXPECT_REFUSED(job, MPI_ERR_WIN, MPI_Win_fence(0, window));
}

WINDOW_TEST(Object, HintsInForceAreReported, 2, kEveryFlavor) {
  Hints given{{"no_locks", "true"},
              {"same_size", "true"},
              {"same_disp_unit", "true"},
              {"accumulate_ops", "same_op"},
              {"accumulate_ordering", "rar,waw"},
              {"plumb_misaligned_atomics", "bounce"}};
  const Hints honoured = given;
  given["a_key_of_another_library"] = "7";
  const Window window(job, 8, {.hints = given});
  Hints reported = hints_of(window.handle());
  for (const auto& [key, value] : honoured) EXPECT_EQ(reported[key], value) << key;
  EXPECT_EQ(reported.count("a_key_of_another_library"), 0U);
}

WINDOW_TEST(Object, SetInfoTurnsBouncingOnAndFailsOnAllRanksOrNone, 2, kEveryFlavor) {
  const Window window(job, Bytes(16));
  const auto set = [&](const char* value) {
    return MPI_Win_set_info(window.handle(),
                            Info(Hints{{"plumb_misaligned_atomics", value}}).handle());
  };
  EXPECT_TRUE(
      attempt(window, [&] { return set(job.rank == 1 ? "maybe" : "bounce"); }).says({"maybe"}));
  EXPECT_EQ(hints_of(window.handle())["plumb_misaligned_atomics"], "error");

  set("bounce");
  const int addend = 0x01020304;
  {
    const LockAll epoch(window);
    window.add(addend, job.next(), 3);
  }
  EXPECT_EQ(load<int>(&window.settled()[3]), addend);
}

WINDOW_TEST(Object, QueriedSegmentsAdjoinAndTakeStores, 3, kShared) {
  const Window window(job, Bytes(8 * job.rank),
                      {.unit = 1 + job.rank, .hints = {{"alloc_shared_noncontig", "false"}}});
  const Segment first = shared_segment(window, MPI_PROC_NULL);
  const Segment last = shared_segment(window, 2);
  EXPECT_TRUE(first.base == shared_segment(window, 1).base && last.base == first.base + 8);
  EXPECT_EQ((std::array<MPI_Aint, 4>{first.size, first.unit, last.size, last.unit}),
            (std::array<MPI_Aint, 4>{8, 2, 16, 3}));
  Segment none;
  EXPECT_REFUSED(window, MPI_ERR_RANK,
                 MPI_Win_shared_query(window.handle(), 3, &none.size, &none.unit, &none.base));

  const LockAll epoch(window);
  if (job.rank == 0) store(last.base + 3, 77);
  MPI_Win_sync(window.handle());
  job.barrier();
  MPI_Win_sync(window.handle());
  int received = 0;
  window.get(received, 2, 1);
  MPI_Win_flush(2, window.handle());
  EXPECT_EQ(received, 77);
  EXPECT_EQ(load<int>(last.base + 3), 77);
}

// The job's statistics must count only the one put of each rank that goes to plumb's window.
WINDOW_TEST(AloneUnserved, TheHostsWindowWorksBesidePlumbs, 2, kAllocated | kCreatedOnAllocMem) {
  // MPICH 4.0 misplaces the segments of an allocated window unless they are multiples of 16 bytes.
  const Window hosts(job, ints({0, 0, 0, 0}),
                     {.unit = sizeof(int), .hints = {{"plumb_serve", "false"}}});
  const Window plumbs(job, ints({0, 0}), int_cells());
  EXPECT_EQ(hints_of(hosts.handle()).count("plumb_misaligned_atomics"), 0U);
  const int mark = 7;
  int received = 0;
  {
    const LockAll hosts_epoch(hosts);
    const LockAll plumbs_epoch(plumbs);
    plumbs.put(mark, job.next());
    hosts.put(mark, job.next());
    hosts.add(mark, job.next(), 1);
    MPI_Win_flush(job.next(), hosts.handle());
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Rget(&received, 1, MPI_INT, job.next(), 0, 1, MPI_INT, hosts.handle(), &request);
    wait_politely(request);
  }
  EXPECT_EQ(received, mark);
  EXPECT_TRUE(hosts.holds(ints({mark, mark, 0, 0})));
  EXPECT_TRUE(plumbs.holds(ints({mark, 0})));
}

}  // namespace
}  // namespace mpitest
