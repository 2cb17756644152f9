// What hangs on a window: hints, attributes and an error handler.

#include "harness/window.hpp"

namespace mpitest {
namespace {

WINDOW_TEST(S27, DefaultHintsAreListedAndOutliveAChange, 2, kEveryFlavor) {
  const Window window(job, 64);
  Hints expected = hints_of(window.handle());
  const Hints defaults{
      {"no_locks", "false"},
      {"accumulate_ordering", "rar,raw,war,waw"},
      {"accumulate_ops", "same_op_no_op"},
      {"mpi_accumulate_granularity", "0"},
      {"same_size", "false"},
      {"same_disp_unit", "false"},
      {"plumb_misaligned_atomics", "error"},
  };
  for (const auto& [key, value] : defaults) EXPECT_EQ(expected[key], value) << key;

  MPI_Win_set_info(window.handle(), Info(Hints{{"accumulate_ordering", "none"}}).handle());
  expected["accumulate_ordering"] = "none";
  EXPECT_EQ(hints_of(window.handle()), expected);
}

struct Callbacks {
  MPI_Win window = MPI_WIN_NULL;
  int errors = 0;
  int deletions = 0;
};

WINDOW_TEST(S27, HandlerAndDeleteCallbackRunOnceEach, 2, kEveryFlavor) {
  static Callbacks seen;
  seen = {};
  int key = MPI_KEYVAL_INVALID;
  MPI_Win_create_keyval(
      MPI_WIN_NULL_COPY_FN,
      [](MPI_Win window, int /*key*/, void* value, void* /*extra*/) -> int {
        EXPECT_TRUE(window == seen.window);
        ++static_cast<Callbacks*>(value)->deletions;
        return MPI_SUCCESS;
      },
      &key, nullptr);
  struct Handler {
    static void count(MPI_Win* window, int* code, ...) {
      EXPECT_TRUE(*window == seen.window);
      EXPECT_EQ(*code, MPI_ERR_OTHER);
      ++seen.errors;
    }
  };
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  MPI_Win_create_errhandler(Handler::count, &handler);
  {
    const Window window(job, 64);
    seen.window = window.handle();
    MPI_Win_set_attr(window.handle(), key, &seen);
    MPI_Win_set_errhandler(window.handle(), handler);
    MPI_Errhandler_free(&handler);
    EXPECT_EQ(MPI_Win_call_errhandler(window.handle(), MPI_ERR_OTHER), MPI_SUCCESS);
    EXPECT_EQ(seen.deletions, 0);
  }
  MPI_Win_free_keyval(&key);
  EXPECT_EQ(seen.errors, 1);
  EXPECT_EQ(seen.deletions, 1);
}

}  // namespace
}  // namespace mpitest
