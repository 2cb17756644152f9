// The target's own checks, with records that no plumb origin would send.

#include "datatype/element.hpp"
#include "responder_fixture.hpp"

namespace plumb::core {
namespace {

constexpr auto kInt64 = static_cast<std::uint8_t>(Element::int64);
constexpr auto kSum = static_cast<std::uint8_t>(Op::sum);

TEST_F(ResponderTest, RefusesEveryRangeThatLeavesTheWindow) {
  for (const std::uint64_t offset : {57UL, 64UL, 1UL << 63, (1UL << 63) - 4, ~0UL}) {
    EXPECT_EQ(put_at(offset, 8), Code::range) << offset;
    EXPECT_EQ(outcome({.kind = MessageKind::get, .offset = offset, .argument = 8}, 0), Code::range);
  }
  for (const std::int64_t stride : {57L, -1L, INT64_MAX, INT64_MIN}) {
    EXPECT_EQ(
        outcome({.kind = MessageKind::put, .argument = 24}, 24, {{0, 0, 8, 1}, {0, stride, 8, 2}}),
        Code::range)
        << stride;
  }
  EXPECT_EQ(changed(), 0);
  EXPECT_EQ(put_at(56, 8), Code::ok);
  EXPECT_EQ(changed(), 8);
}

TEST_F(ResponderTest, RefusesRecordsThatContradictThemselves) {
  const MessageKind add = MessageKind::accumulate;
  EXPECT_EQ(outcome({.kind = MessageKind::put, .argument = 8}, 4), Code::protocol);
  EXPECT_EQ(outcome({.kind = MessageKind::put, .argument = 8}, 8, {{0, 0, 4, 1}}), Code::protocol);
  EXPECT_EQ(outcome({.kind = add, .element = 200, .op = kSum, .argument = 8}, 8), Code::protocol);
  EXPECT_EQ(outcome({.kind = add, .element = kInt64, .op = 200, .argument = 8}, 8), Code::protocol);
  EXPECT_EQ(outcome({.kind = add, .element = kInt64, .op = kSum, .argument = 4}, 4),
            Code::protocol);
  EXPECT_EQ(outcome({.kind = MessageKind::unlock}, 0), Code::protocol);
  EXPECT_EQ(outcome({.kind = MessageKind::post, .argument = 5}, 0), Code::protocol);
  EXPECT_EQ(changed(), 0);
}

TEST_F(ResponderTest, UpdatesAMisalignedElementOnlyWithLeave) {
  MessageHeader add{
      .kind = MessageKind::accumulate, .element = kInt64, .op = kSum, .offset = 3, .argument = 8};
  EXPECT_EQ(outcome(add, 8), Code::alignment);
  EXPECT_EQ(changed(), 0);
  add.flags = kMayBounce;
  EXPECT_EQ(outcome(add, 8), Code::ok);
  EXPECT_EQ(changed(), 8);
}

TEST_F(ResponderTest, RunsAnOperationThatBringsItsLockOnlyIfItGetsIt) {
  using enum LockWord::Verdict;
  MessageHeader put{.kind = MessageKind::put, .flags = kLockFirst | kExclusive, .argument = 8};
  ASSERT_EQ(control_.lock.try_acquire({}), granted);
  EXPECT_EQ(outcome(put, 8), Code::ok);
  EXPECT_EQ(reply_argument_, static_cast<std::uint64_t>(held));
  EXPECT_EQ(changed(), 0);

  control_.lock.release(false);
  EXPECT_EQ(outcome(put, 8), Code::ok);
  EXPECT_EQ(reply_argument_, static_cast<std::uint64_t>(granted));
  EXPECT_EQ(changed(), 8);
  EXPECT_TRUE(control_.lock.is_held(true));

  put.flags = kUnlockAfter | kExclusive;
  put.offset = 8;
  EXPECT_EQ(outcome(put, 8), Code::ok);
  EXPECT_FALSE(control_.lock.is_held(true));
  put.offset = 16;
  EXPECT_EQ(outcome(put, 8), Code::protocol);
  EXPECT_EQ(changed(), 16);
}

TEST_F(ResponderTest, ReleasesTheLockOfARefusedOperation) {
  constexpr std::uint8_t kBoth = kLockFirst | kUnlockAfter;
  EXPECT_EQ(outcome({.kind = MessageKind::put, .flags = kBoth, .offset = 60, .argument = 8}, 8),
            Code::range);
  EXPECT_EQ(outcome({.kind = MessageKind::unlock, .flags = kBoth}, 0), Code::protocol);
  EXPECT_EQ(control_.lock.try_acquire({.exclusive = true}), LockWord::Verdict::granted);
}

TEST_F(ResponderTest, RefusesADetachedRegionAndAFreedWindow) {
  const std::uint64_t first = address_of(memory_.data());
  window_.memory.base = nullptr;
  window_.dynamic = true;
  ASSERT_TRUE(window_.regions.attach(first, 8).ok());
  ASSERT_TRUE(window_.regions.attach(first + 8, 8).ok());
  EXPECT_EQ(put_at(first + 4, 8), Code::ok);
  EXPECT_EQ(put_at(first + 9, 8), Code::range);
  ASSERT_TRUE(window_.regions.detach(first).ok());
  EXPECT_EQ(put_at(first, 4), Code::range);
  responder_.remove(kServedContext);
  EXPECT_EQ(put_at(first + 12, 4), Code::sync);
  EXPECT_EQ(changed(), 8);
}

TEST_F(ResponderTest, RaisesASignalOnlyWithItsData) {
  const auto put_signal = [&](std::uint64_t offset, Signal signal,
                              MessageKind kind = MessageKind::put) {
    ByteString payload(8 + kSignalBytes, std::byte{1});
    encode_signal(signal, payload);
    return outcome_of({.kind = kind, .flags = kSignals, .offset = offset, .argument = 8}, payload);
  };
  EXPECT_EQ(put_signal(60, {1, 5}), Code::range);
  EXPECT_EQ(put_signal(0, {1, 5}, MessageKind::accumulate), Code::protocol);
  for (const Signal bad : {Signal{-1, 1}, Signal{kTestSignals, 1}, Signal{1, 0}, Signal{1, -1}}) {
    EXPECT_EQ(put_signal(0, bad), Code::protocol);
  }
  EXPECT_EQ(outcome({.kind = MessageKind::sync, .flags = kSignals}, kSignalBytes - 1),
            Code::protocol);
  EXPECT_EQ(changed(), 0);
  EXPECT_EQ(put_signal(0, {1, 5}), Code::ok);
  EXPECT_EQ(changed(), 8);
  EXPECT_EQ(target_.signal_count(1), 5);
}

TEST_F(ResponderTest, RefusesJoinedPutsThatDoNotDivide) {
  for (const std::uint8_t piece : {0, 5}) {
    EXPECT_EQ(
        outcome({.kind = MessageKind::put, .flags = kJoined, .element = piece, .argument = 16}, 16),
        Code::protocol);
  }
  EXPECT_EQ(changed(), 0);
}

}  // namespace
}  // namespace plumb::core
