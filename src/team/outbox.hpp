#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

#include "transports/transport.hpp"
#include "wire/message.hpp"

namespace plumb::core {

// The records for one peer that its stream has not taken yet. Adding never fails or waits, so a
// handler can always reply; senders bound the size by watching backlog().
class Outbox {
 public:
  // Adds a record and returns its payload, for the caller to fill before the next call.
  Bytes append(const MessageHeader& header);

  // Adds a record without copying its payload, which must stay valid until the next drain().
  void lend(const MessageHeader& header, ConstBytes payload);

  // Sets kAcknowledge on the newest record, if that is an unsent put or accumulate without it.
  bool acknowledge_newest();

  // Gives the stream what it takes, and copies the rest of any lent payload.
  // Returns whether it took anything.
  Result<bool> drain(Stream& stream);

  std::size_t backlog() const { return end_ - begin_ + lent_bytes_; }
  void clear();

 private:
  struct Loan {
    std::size_t position;  // In the buffer: the payload belongs before this byte.
    ConstBytes payload;
  };

  std::byte* extend(std::size_t bytes);
  Result<bool> drain_with_loans(Stream& stream);

  ByteString buffer_;
  std::size_t begin_ = 0;  // The unsent bytes are [begin_, end_).
  std::size_t end_ = 0;
  std::vector<Loan> loans_;
  std::size_t lent_bytes_ = 0;
  std::optional<std::size_t> newest_write_;  // Where a header that can be amended starts.
};

}  // namespace plumb::core
