#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <vector>

#include "window/shared/updater.hpp"

namespace plumb::core {
namespace {

pid_t pid_of_an_ended_process() {
  const pid_t child = ::fork();
  if (child == 0) ::_exit(0);
  ::waitpid(child, nullptr, 0);
  return child;
}

TEST(DeadOwner, OfAnElementsSecondStripeLeavesTheFirstFree) {
  constexpr std::int64_t kGranule = Stripes::kGranule.bytes();
  std::vector<std::byte> memory(2 * kGranule);
  Stripes stripes{};
  const pid_t dead = pid_of_an_ended_process();
  ASSERT_TRUE(stripes.at(kGranule).try_lock(dead));

  const StripeView view{&stripes, -address_of(memory.data())};
  Updater updater({memory.data(), {view}}, ::getpid(), Element::int64, Op::no_op);
  std::int64_t cell = 0;
  EXPECT_FALSE(updater.compare_and_swap(kGranule - 4, &cell, &cell, &cell));
  EXPECT_EQ(updater.dead_owner(), dead);
  EXPECT_TRUE(stripes.at(0).try_lock(::getpid()));
}

}  // namespace
}  // namespace plumb::core
