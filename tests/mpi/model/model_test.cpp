// Random legal programs against a sequential model.
//
// PLUMB_TEST_SEED names the first program and PLUMB_TEST_PROGRAMS says how many to run.

#include <cstdlib>
#include <optional>

#include "model/execute.hpp"
#include "model/shrink.hpp"

namespace mpitest::model {
namespace {

std::uint64_t number_from(const char* variable, std::uint64_t otherwise) {
  const char* const text = std::getenv(variable);
  return text != nullptr ? std::stoull(text) : otherwise;
}

struct Finding {
  Program shrunk;
  std::string report;
};

std::optional<Finding> search(const Job& job, std::uint64_t first_seed, std::uint64_t programs,
                              const std::function<bool(const Step&)>& forgets = nullptr) {
  for (std::uint64_t seed = first_seed; seed - first_seed < programs; ++seed) {
    const Program program = generate(seed);
    Verdict last = execute(job, program, forgets);
    if (!last.failed) continue;

    const Program shrunk = shrink(program, [&](const Program& candidate) {
      const Verdict verdict = execute(job, candidate, forgets);
      if (verdict.failed) last = verdict;
      return verdict.failed;
    });
    const testing::TestInfo& test = *testing::UnitTest::GetInstance()->current_test_info();
    const std::string report =
        (last.mismatch.empty() ? "another rank saw a mismatch" : last.mismatch) + ", in\n" +
        describe(shrunk) + "To replay, run this job with PLUMB_TEST_SEED=" + std::to_string(seed) +
        " PLUMB_TEST_PROGRAMS=1 and --gtest_filter=" + test.test_suite_name() + "." + test.name();
    return Finding{shrunk, report};
  }
  return std::nullopt;
}

WINDOW_TEST(Model, RandomProgramsAgreeWithIt, kRanks, kEveryFlavor) {
  const std::uint64_t first_seed = number_from("PLUMB_TEST_SEED", 1000 * job.flavor);
  const auto finding = search(job, first_seed, number_from("PLUMB_TEST_PROGRAMS", 5));
  if (finding) ADD_FAILURE() << finding->report;
}

WINDOW_TEST(Model, APlantedFaultShrinksToOnePlainStep, kRanks, kAllocated) {
  const auto finding = search(job, 7, 1, [](const Step& step) {
    return step.verb == Verb::put && step.rows >= 2 && step.row_length >= 3;
  });
  ASSERT_TRUE(finding.has_value());
  ASSERT_TRUE(finding->shrunk.size() == 1 && finding->shrunk[0].steps.size() == 1)
      << finding->report;
  const Step& step = finding->shrunk[0].steps[0];
  const Step plainest{.origin = step.origin,
                      .target = step.target,
                      .verb = Verb::put,
                      .type = step.type,
                      .rows = 2,
                      .row_length = 3,
                      .data_seed = step.data_seed};
  EXPECT_TRUE(step == plainest && finding->shrunk[0].sync == Sync::lock_all) << finding->report;
  EXPECT_NE(finding->report.find("put 2 x 3"), std::string::npos) << finding->report;
  EXPECT_NE(finding->report.find("PLUMB_TEST_SEED=7 "), std::string::npos) << finding->report;
}

}  // namespace
}  // namespace mpitest::model
