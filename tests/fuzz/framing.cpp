// Cutting a stream into records. The first byte of the input says where the transport cuts it.

#include <algorithm>

#include "engine/reassembler.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace plumb::core {
namespace {

// All that a reassembler made of a stream, as one string of bytes.
class Transcript final : private RecordSink {
 public:
  Transcript(ConstBytes stream, std::size_t piece) {
    // Enough to end a bulk record just past the smallest size, which inputs are too short for.
    static const ByteString kFiller(kMaxPayloadBytes + kKiB, std::byte{0xee});
    Reassembler reassembler;
    bool framed = true;
    for (; framed && !stream.empty(); stream = stream.subspan(std::min(piece, stream.size()))) {
      framed = reassembler.feed(stream.first(std::min(piece, stream.size())), *this);
    }
    writer_.put_flag(framed && reassembler.feed(kFiller, *this));
  }

  ByteString take() { return writer_.take(); }

 private:
  void handle(const MessageHeader& header, ConstBytes payload) override {
    expect(is_framable(header), "only framable records are handed over");
    expect(payload.size() == header.payload_bytes, "a payload has its stated length");
    writer_.put(header.kind).put(header.payload_bytes).put(header.argument);
    writer_.put_raw(payload.first(std::min<std::size_t>(payload.size(), 256)));
  }
  Bytes place(const MessageHeader& header) override {
    expect(header.payload_bytes <= kMaxBulkBytes, "a bulk payload is within its limit");
    bulk_ = ByteString(header.payload_bytes);
    return bulk_;
  }
  void placed(const MessageHeader& header) override { handle(header, bulk_); }

  WireWriter writer_;
  ByteString bulk_;
};

}  // namespace

void fuzz(ConstBytes input) {
  if (input.empty()) return;
  const std::size_t piece = 1 + std::to_integer<std::size_t>(input.front());
  const ConstBytes stream = input.subspan(1);
  expect(Transcript(stream, piece).take() == Transcript(stream, input.size()).take(),
         "the records do not depend on the cuts");
}

}  // namespace plumb::core
