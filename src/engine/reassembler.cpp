#include "engine/reassembler.hpp"

#include <algorithm>

#include "kernels/copy.hpp"

namespace plumb::core {
namespace {

// The part of a record that must be in one piece before anything is done with it.
std::size_t leading_bytes(const MessageHeader& header) {
  return header.payload_bytes > kMaxPayloadBytes ? kHeaderBytes : record_bytes(header);
}

}  // namespace

bool Reassembler::feed(ConstBytes bytes, RecordSink& sink) {
  while (!bytes.empty()) {
    std::optional<std::size_t> used = 0;
    if (bulk_left_ > 0) {
      used = take_bulk(bytes, sink);
    } else if (partial_.empty()) {
      used = take_in_place(bytes, sink);
    }
    if (used == 0U) used = take_piece(bytes, sink);
    if (!used) return false;
    bytes = bytes.subspan(*used);
  }
  return true;
}

std::optional<std::size_t> Reassembler::take_in_place(ConstBytes bytes, RecordSink& sink) {
  if (bytes.size() < kHeaderBytes) return 0;
  const MessageHeader header = decode_header(bytes.data());
  if (!is_framable(header)) return std::nullopt;
  if (bytes.size() < leading_bytes(header)) return 0;
  if (header.payload_bytes <= kMaxPayloadBytes) {
    sink.handle(header, bytes.subspan(kHeaderBytes, header.payload_bytes));
  } else {
    bulk_ = header;
    bulk_left_ = record_bytes(header) - kHeaderBytes;
    landing_ = sink.place(header);
  }
  return leading_bytes(header);
}

std::optional<std::size_t> Reassembler::take_piece(ConstBytes bytes, RecordSink& sink) {
  const std::size_t wanted =
      partial_.size() < kHeaderBytes ? kHeaderBytes : leading_bytes(decode_header(partial_.data()));
  const ConstBytes piece = bytes.first(std::min(bytes.size(), wanted - partial_.size()));
  partial_.reserve(wanted);
  partial_.insert(partial_.end(), piece.begin(), piece.end());
  const std::optional<std::size_t> used = take_in_place(partial_, sink);
  if (!used) return std::nullopt;
  if (*used > 0) partial_ = ByteString();  // An idle peer keeps no buffer.
  return piece.size();
}

std::size_t Reassembler::take_bulk(ConstBytes bytes, RecordSink& sink) {
  const std::size_t used = std::min(bytes.size(), bulk_left_);
  copy_bytes(landing_.data(), bytes.data(), std::min(used, landing_.size()));
  landed(used, sink);
  return used;
}

void Reassembler::landed(std::size_t bytes, RecordSink& sink) {
  landing_ = landing_.subspan(std::min(bytes, landing_.size()));
  bulk_left_ -= bytes;
  if (bulk_left_ == 0) sink.placed(bulk_);
}

}  // namespace plumb::core
