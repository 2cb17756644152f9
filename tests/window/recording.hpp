#pragma once

#include <algorithm>
#include <vector>

#include "engine/outbox.hpp"
#include "engine/reassembler.hpp"

namespace plumb::core {

// A stream that takes `room` bytes and then refuses.
class RecordingStream final : public Stream {
 public:
  Result<std::size_t> write(std::span<const ConstBytes> pieces) override {
    const ConstBytes piece = pieces.front().first(std::min(room, pieces.front().size()));
    bytes.insert(bytes.end(), piece.begin(), piece.end());
    room -= piece.size();
    return piece.size();
  }

  std::size_t room = SIZE_MAX;
  ByteString bytes;
};

struct Record {
  MessageHeader header;
  ByteString payload;
  bool operator==(const Record&) const = default;
};

class RecordingSink final : public RecordSink {
 public:
  void handle(const MessageHeader& header, ConstBytes payload) override {
    records.push_back({header, {payload.begin(), payload.end()}});
  }
  Bytes place(const MessageHeader& header) override {
    bulk = ByteString(header.payload_bytes);
    return bulk;
  }
  void placed(const MessageHeader& header) override { records.push_back({header, bulk}); }

  ByteString bulk;
  std::vector<Record> records;
};

}  // namespace plumb::core
