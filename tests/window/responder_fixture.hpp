#pragma once

#include <gtest/gtest.h>

#include <array>

#include "lone_target.hpp"
#include "recording.hpp"
#include "window/target/responder.hpp"

namespace plumb::core {

// A responder with one window, and one peer whose answers are read back.
class ResponderTest : public testing::Test {
 protected:
  static constexpr std::uint64_t kServedContext = 77;

  ResponderTest() { responder_.add(window_); }

  // The payload is the runs, if any, and then `data` bytes of ones. Returns the fault's code, and
  // expects exactly one reply behind it.
  Code outcome(MessageHeader header, std::size_t data, const std::vector<WireRun>& runs = {}) {
    ByteString payload(run_list_bytes(runs.size()) + data, std::byte{1});
    for (std::size_t i = 0; i < runs.size(); ++i) encode_run(runs[i], &payload[i * kWireRunBytes]);
    if (!runs.empty()) header.offset = runs.size();
    if (!runs.empty()) header.flags |= kScattered;
    return outcome_of(header, payload);
  }

  Code outcome_of(MessageHeader header, ConstBytes payload) {
    header.flags |= kAcknowledge;
    header.context = kServedContext;
    responder_.handle(peer_, header, payload);

    RecordingStream stream;
    RecordingSink sink;
    EXPECT_TRUE(peer_.outbox.drain(stream).ok() && Reassembler().feed(stream.bytes, sink));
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
  alignas(16) std::array<std::byte, 128> memory_{};
  Engine engine_;
  Peer& peer_ = engine_.peer(engine_.id());
  LoneTarget target_{roster_of(engine_, {engine_.id()}), kServedContext, Bytes(memory_).first(64)};
  ServedWindow& window_ = target_.served;
  Control& control_ = *window_.control;
  Responder responder_{engine_};
};

}  // namespace plumb::core
