#include <gtest/gtest.h>
#include <unistd.h>

#include "base/program_call.hpp"
#include "engine/wait_goal.hpp"
#include "engine/wait_watch.hpp"
#include "window/shared/stripes.hpp"

namespace plumb::core {
namespace {

TEST(RanksText, SpellsOutAFewAndShortensMany) {
  EXPECT_EQ(ranks_text({3}), "rank 3");
  EXPECT_EQ(ranks_text({5, 1, 3, 1}), "rank 1, rank 3 and rank 5");
  EXPECT_EQ(ranks_text({0, 1, 2, 3, 4, 5, 6, 9, 11, 12}), "ranks 0-6, 9, 11-12");
  std::vector<int> even(1000);
  for (int i = 0; i < 1000; ++i) even[i] = 2 * i;
  EXPECT_TRUE(ranks_text(even).ends_with(", 100 and 949 more")) << ranks_text(even);
}

TEST(HangReport, NamesTheOwnerOfAStripe) {
  static Stripe stripe{};
  static std::string goal;
  static const WaitWatch watch{std::chrono::milliseconds(1), [](const OverdueWait& wait) {
                                 goal = wait.goal;
                                 stripe.unlock();
                               }};
  wait_watch = &watch;
  program_call.name = "plumb_accumulate";
  ASSERT_TRUE(stripe.try_lock(::getppid()));
  EXPECT_EQ(stripe.lock(::getpid()), 0);
  EXPECT_EQ(goal, fmt::format("process {} to finish an atomic update", ::getppid()));
  wait_watch = nullptr;
}

}  // namespace
}  // namespace plumb::core
