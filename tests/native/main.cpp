#include <unistd.h>

#include <cstdio>

#include "harness.hpp"

namespace {

// Keeps a fault on one rank from hanging the others.
class JobGuard : public testing::EmptyTestEventListener {
  void OnTestStart(const testing::TestInfo& test) override {
    constexpr unsigned kSecondsPerTest = 120;
    alarm(kSecondsPerTest);  // Ends a rank that hangs. Rank 0 has printed the test's name.
    test_ = std::string(test.test_suite_name()) + "." + test.name();
    plumb::test::barrier();
  }

  void OnTestPartResult(const testing::TestPartResult& result) override {
    if (!result.failed()) return;
    std::fprintf(stderr, "FAILED on rank %d: %s\n%s:%d: %s\n", plumb::test::me, test_.c_str(),
                 result.file_name() != nullptr ? result.file_name() : "", result.line_number(),
                 result.message());
    plumb_abort(1);
  }

  std::string test_;
};

}  // namespace

int main(int argc, char** argv) {
  using namespace plumb::test;
  testing::InitGoogleTest(&argc, argv);
  if (plumb_init(&world) != PLUMB_OK) {
    std::fprintf(stderr, "%s\n", plumb_last_error());
    return 1;
  }
  me = plumb_team_rank(world);
  ranks = plumb_team_size(world);
  left = (me + ranks - 1) % ranks;
  right = (me + 1) % ranks;

  testing::TestEventListeners& listeners = testing::UnitTest::GetInstance()->listeners();
  if (me != 0) delete listeners.Release(listeners.default_result_printer());
  listeners.Append(new JobGuard);
  const int status = RUN_ALL_TESTS();

  if (plumb_finalize() != PLUMB_OK) {
    std::fprintf(stderr, "%s\n", plumb_last_error());
    return 1;
  }
  return status;
}
