#pragma once

#include <cstddef>

#include "base/bytes.hpp"
#include "wire/message.hpp"

namespace plumb::core {

// Takes the records of one stream.
class RecordSink {
 public:
  // A whole record. The payload lies at any address, and is valid during the call only.
  virtual void handle(const MessageHeader& header, ConstBytes payload) = 0;

  // A bulk record begins: returns room for its whole payload, or nothing to discard it.
  virtual Bytes place(const MessageHeader& header) = 0;
  virtual void placed(const MessageHeader& header) = 0;

 protected:
  ~RecordSink() = default;
};

// Cuts a stream of bytes into records. Copies only a record that arrives in pieces.
class Reassembler {
 public:
  // False if the bytes are not records; the stream is then useless.
  [[nodiscard]] bool feed(ConstBytes bytes, RecordSink& sink);

  // The unfilled rest of a bulk payload, if one is arriving and has a place.
  Bytes landing_zone() const { return landing_; }
  void landed(std::size_t bytes, RecordSink& sink);

  // The rest of that payload is skipped.
  void discard_landing() { landing_ = {}; }

 private:
  // Each returns the number of bytes that it used, or nothing for a bad header.
  std::optional<std::size_t> take_in_place(ConstBytes bytes, RecordSink& sink);
  std::optional<std::size_t> take_piece(ConstBytes bytes, RecordSink& sink);
  std::size_t take_bulk(ConstBytes bytes, RecordSink& sink);

  ByteString partial_;  // The start of a record.
  MessageHeader bulk_;
  std::size_t bulk_left_ = 0;  // Of its payload and padding.
  Bytes landing_;
};

}  // namespace plumb::core
