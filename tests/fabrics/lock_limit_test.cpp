#include "transports/fabric/lock_limit.hpp"

#include <gtest/gtest.h>

namespace plumb::core::fabric {
namespace {

TEST(LockLimit, BindsUnlessTheProcessMayLockAnything) {
  const LockLimit user =
      LockLimit::parse("Name:\ta\nVmPin:\t    12 kB\nCapEff:\t00000000a80425fb\n", 65536);
  EXPECT_EQ(user.bytes, 65536U);
  EXPECT_EQ(user.pinned, 12U * 1024);
  EXPECT_FALSE(LockLimit::parse("Name:\ta\nCapEff:\t0000000000004000\n", 65536).bytes);
  EXPECT_EQ(LockLimit::parse("Name:\ta\nVmPin:", 0).bytes, 0U);
}

}  // namespace
}  // namespace plumb::core::fabric
