// The target's own checks, with records that no plumb origin would send.

#include "window/responder.hpp"

#include <gtest/gtest.h>

#include <array>

#include "datatype/element.hpp"
#include "recording.hpp"

namespace plumb::core {
namespace {

constexpr std::uint64_t kServedContext = 77;
constexpr auto kInt64 = static_cast<std::uint8_t>(Element::int64);
constexpr auto kSum = static_cast<std::uint8_t>(Op::sum);

class ResponderTest : public testing::Test {
 protected:
  ResponderTest() {
    window_.base = memory_.data();
    window_.bytes = 64;
    window_.control = &control_;
    responder_.add(kServedContext, window_);
  }

  // The payload is the runs, if any, and then `data` bytes of ones. Returns the fault's code, and
  // expects exactly one reply behind it.
  Code outcome(MessageHeader header, std::size_t data, const std::vector<WireRun>& runs = {}) {
    ByteString payload(run_list_bytes(runs.size()) + data, std::byte{1});
    for (std::size_t i = 0; i < runs.size(); ++i) encode_run(runs[i], &payload[i * kWireRunBytes]);
    if (!runs.empty()) header.offset = runs.size();
    header.flags |= kAcknowledge | (runs.empty() ? 0 : kScattered);
    header.context = kServedContext;
    Peer& peer = engine_.peer(ProcessId{1});
    responder_.handle(peer, header, payload);

    RecordingStream stream;
    RecordingSink sink;
    EXPECT_TRUE(peer.outbox.drain(stream).ok() && Reassembler().feed(stream.bytes, sink));
    EXPECT_EQ(sink.records.back().header.kind, MessageKind::reply);
    reply_argument_ = sink.records.back().header.argument;
    if (sink.records.size() == 1) return Code::ok;
    EXPECT_EQ(sink.records.size(), 2U);
    EXPECT_TRUE(sink.records.back().payload.empty());
    WireReader reader(sink.records.front().payload);
    return get_status(reader).code();
  }

  Code put_at(std::uint64_t offset, std::uint64_t bytes) {
    return outcome({.kind = MessageKind::put, .offset = offset, .argument = bytes}, bytes);
  }
  std::ptrdiff_t changed() const {
    return std::count(memory_.begin(), memory_.end(), std::byte{1});
  }

  std::uint64_t reply_argument_ = 0;  // Of the last outcome().
  Control control_{};
  alignas(16) std::array<std::byte, 128> memory_{};
  ServedWindow window_;
  Engine engine_;
  Responder responder_{engine_};
};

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
  window_.base = nullptr;
  window_.dynamic = true;
  ASSERT_TRUE(window_.regions.attach({first, 8, memory_.data()}).ok());
  ASSERT_TRUE(window_.regions.attach({first + 8, 8, &memory_[8]}).ok());
  EXPECT_EQ(put_at(first + 4, 8), Code::ok);
  EXPECT_EQ(put_at(first + 9, 8), Code::range);
  ASSERT_TRUE(window_.regions.detach(first).ok());
  EXPECT_EQ(put_at(first, 4), Code::range);
  responder_.remove(kServedContext);
  EXPECT_EQ(put_at(first + 12, 4), Code::sync);
  EXPECT_EQ(changed(), 8);
}

}  // namespace
}  // namespace plumb::core
