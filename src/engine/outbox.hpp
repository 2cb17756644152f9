#pragma once

#include <cstddef>
#include <cstring>
#include <utility>
#include <vector>

#include "base/counters.hpp"
#include "transports/transport.hpp"
#include "wire/message.hpp"

namespace plumb::core {

// The records for one peer that its stream has not taken yet. Adding never fails or waits, so a
// handler can always reply; senders bound the size by watching backlog().
class Outbox {
 public:
  // Adds a record and returns its payload, for the caller to fill before the next call.
  [[gnu::always_inline]] Bytes append(const MessageHeader& header) {
    const std::size_t bytes = record_bytes(header);
    std::byte* record = extend(bytes);
    // Zeroes the padding, so that no earlier record shows through.
    std::memset(record + bytes - kRecordAlignment.bytes(), 0, kRecordAlignment.bytes());
    encode_header(header, record);
    const bool writes = header.kind == MessageKind::put || header.kind == MessageKind::accumulate;
    newest_write_ = writes ? end_ - bytes : kNone;
    count_record(header);
    return {record + kHeaderBytes, header.payload_bytes};
  }

  // Adds a record without copying its payload, which must stay valid until the next drain().
  void lend(const MessageHeader& header, ConstBytes payload);

  // If the newest record is an unsent put that this one adjoins, with pieces of its length:
  // lengthens that, and returns the room for this one's payload. Otherwise empty.
  Bytes join_put(const MessageHeader& put);

  // Sets kAcknowledge on the newest record, if that is an unsent put or accumulate without it.
  bool acknowledge_newest();

  // Gives the stream what it takes, and copies the rest of any lent payload.
  // Returns whether it took anything.
  Result<bool> drain(Stream& stream);

  std::size_t backlog() const { return end_ - begin_ + lent_bytes_; }
  bool has_loans() const { return !loans_.empty(); }
  void clear();

  // Only outboxes with a backlog hold a buffer, so memory does not grow with the number of peers.
  void borrow_buffer(ByteString& spare) {
    if (buffer_.empty()) buffer_.swap(spare);
  }
  void return_buffer(ByteString& spare);

 private:
  struct Loan {
    std::size_t position;  // In the buffer: the payload belongs before this byte.
    ConstBytes payload;
  };

  static constexpr std::size_t kNone = ~std::size_t{0};

  // Not pings: their number tells how long a wait took, and nothing about what a call costs.
  [[gnu::always_inline]] static void count_record(const MessageHeader& header) {
    if (header.kind == MessageKind::ping) return;
    Counters& counters = Counters::mine();
    counters.count(Event::messages);
    counters.count(Event::message_bytes, record_bytes(header));
  }
  std::byte* extend(std::size_t bytes) {
    if (buffer_.size() - end_ < bytes) make_room(bytes);
    return buffer_.data() + std::exchange(end_, end_ + bytes);
  }
  void make_room(std::size_t bytes);
  Result<bool> drain_with_loans(Stream& stream);

  ByteString buffer_;
  std::size_t begin_ = 0;  // The unsent bytes are [begin_, end_).
  std::size_t end_ = 0;
  std::vector<Loan> loans_;
  std::size_t lent_bytes_ = 0;
  std::size_t newest_write_ = kNone;  // Where a header that can be amended starts.
};

}  // namespace plumb::core
