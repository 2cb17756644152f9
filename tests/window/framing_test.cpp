#include <gtest/gtest.h>

#include "recording.hpp"

namespace plumb::core {
namespace {

Record put_of(std::uint32_t bytes) {
  Record record{{.kind = MessageKind::put, .payload_bytes = bytes, .argument = bytes}, {}};
  for (std::uint32_t i = 0; i < bytes; ++i) record.payload.push_back(std::byte(i * 7 + bytes));
  return record;
}

std::vector<Record> sample_records() {
  return {put_of(0),  put_of(1),    put_of(kMaxPayloadBytes + 3),
          put_of(16), put_of(9001), put_of(kMaxPayloadBytes)};
}

// Lends the long payloads, and lets the stream take `room` bytes at a time.
ByteString stream_of(std::vector<Record> records, std::size_t room) {
  Outbox outbox;
  RecordingStream stream;
  for (Record& record : records) {
    if (record.payload.size() > 1000) {
      outbox.lend(record.header, record.payload);
    } else {
      std::copy(record.payload.begin(), record.payload.end(), outbox.append(record.header).begin());
    }
    stream.room = room;
    EXPECT_TRUE(outbox.drain(stream).ok());
    record.payload.assign(record.payload.size(), std::byte{0xee});  // The loan is over.
  }
  stream.room = SIZE_MAX;
  EXPECT_TRUE(outbox.drain(stream).ok());
  EXPECT_EQ(outbox.backlog(), 0U);
  return stream.bytes;
}

TEST(Outbox, SendsTheSameBytesHoweverLittleTheStreamTakes) {
  const ByteString whole = stream_of(sample_records(), SIZE_MAX);
  for (const std::size_t room : {0, 1, 31, 33, 5000}) {
    EXPECT_TRUE(stream_of(sample_records(), room) == whole) << room;
  }
}

TEST(Outbox, CountsEveryRecordButAPing) {
  Outbox outbox;
  const std::uint64_t before = Counters::total(Event::messages);
  outbox.append({.kind = MessageKind::ping});
  outbox.append({.kind = MessageKind::get});
  EXPECT_EQ(Counters::total(Event::messages) - before, 1U);
}

TEST(Outbox, AmendsOnlyAWriteThatHasNotLeft) {
  Outbox outbox;
  RecordingStream stream;
  outbox.append({.kind = MessageKind::get});
  EXPECT_FALSE(outbox.acknowledge_newest());
  outbox.append({.kind = MessageKind::put});
  EXPECT_TRUE(outbox.acknowledge_newest());
  EXPECT_FALSE(outbox.acknowledge_newest());
  outbox.append({.kind = MessageKind::put});
  ASSERT_TRUE(outbox.drain(stream).ok());
  EXPECT_FALSE(outbox.acknowledge_newest());
  EXPECT_TRUE(decode_header(&stream.bytes[kHeaderBytes]).has(kAcknowledge));
  EXPECT_FALSE(decode_header(&stream.bytes[2 * kHeaderBytes]).has(kAcknowledge));
}

TEST(Reassembler, FindsTheRecordsWhereverTheStreamIsCut) {
  const std::vector<Record> records = sample_records();
  const ByteString bytes = stream_of(records, SIZE_MAX);
  for (const std::size_t step : {1, 7, 32, 33, 4096, 100000}) {
    Reassembler reassembler;
    RecordingSink sink;
    for (std::size_t done = 0; done < bytes.size(); done += step) {
      ASSERT_TRUE(reassembler.feed({&bytes[done], std::min(step, bytes.size() - done)}, sink));
    }
    EXPECT_TRUE(sink.records == records) << step;
  }
}

TEST(Reassembler, SkipsADiscardedLanding) {
  const ByteString bytes = stream_of({put_of(kMaxPayloadBytes + 16), put_of(5)}, SIZE_MAX);
  Reassembler reassembler;
  RecordingSink sink;
  ASSERT_TRUE(reassembler.feed(ConstBytes(bytes).first(kHeaderBytes), sink));
  reassembler.discard_landing();
  ASSERT_TRUE(reassembler.feed(ConstBytes(bytes).subspan(kHeaderBytes), sink));
  EXPECT_TRUE(sink.bulk == ByteString(sink.bulk.size()));
  EXPECT_TRUE(sink.records.back() == put_of(5));
}

TEST(Reassembler, RefusesAnOversizedRecordAtItsHeader) {
  ByteString bytes(kHeaderBytes);
  encode_header({.kind = MessageKind::accumulate, .payload_bytes = kMaxPayloadBytes + 1},
                bytes.data());
  RecordingSink sink;
  EXPECT_FALSE(Reassembler().feed(bytes, sink));
}

}  // namespace
}  // namespace plumb::core
