#include "engine/outbox.hpp"

#include <algorithm>
#include <cstring>

namespace plumb::core {
namespace {

// A buffer that grew past this in a burst is not kept.
constexpr std::size_t kLargestSpareBuffer = 256 * kKiB;

// For a longer put, a header of its own costs little.
constexpr std::size_t kLongestJoinedPut = 64;

// Writes until the stream refuses, and cuts what it took off the pieces.
Result<bool> write_pieces(Stream& stream, std::span<ConstBytes>& pieces) {
  bool moved = false;
  while (!pieces.empty()) {
    PLUMB_LET(taken, stream.write(pieces));
    if (taken == 0) break;
    moved = true;
    while (!pieces.empty() && taken >= pieces.front().size()) {
      taken -= pieces.front().size();
      pieces = pieces.subspan(1);
    }
    if (taken > 0) pieces.front() = pieces.front().subspan(taken);
  }
  return moved;
}

}  // namespace

void Outbox::make_room(std::size_t bytes) {
  if (loans_.empty() && begin_ > 0) {
    std::memmove(buffer_.data(), buffer_.data() + begin_, end_ - begin_);
    end_ -= std::exchange(begin_, 0);
  }
  buffer_.resize(std::max(buffer_.size(), end_ + bytes + end_ / 2));
}

void Outbox::return_buffer(ByteString& spare) {
  if (buffer_.size() > spare.size() && buffer_.size() <= kLargestSpareBuffer) buffer_.swap(spare);
  buffer_ = ByteString();
}

void Outbox::lend(const MessageHeader& header, ConstBytes payload) {
  encode_header(header, extend(kHeaderBytes));
  loans_.push_back({end_, payload});
  lent_bytes_ += payload.size();
  const std::size_t padding = kRecordAlignment.padding(payload.size());
  std::fill_n(extend(padding), padding, std::byte{0});
  newest_write_ = kNone;
  count_record(header);
}

Bytes Outbox::join_put(const MessageHeader& put) {
  if (newest_write_ == kNone || put.argument > kLongestJoinedPut) return {};
  MessageHeader joined = decode_header(&buffer_[newest_write_]);
  const std::uint64_t piece = joined.has(kJoined) ? joined.element : joined.argument;
  const std::size_t before = record_bytes(joined);
  if (joined.kind != MessageKind::put || (joined.flags & ~kJoined) != 0 || piece != put.argument ||
      joined.context != put.context || joined.offset + joined.argument != put.offset ||
      joined.argument + piece > kMaxPayloadBytes || buffer_.size() - end_ < kLongestJoinedPut) {
    return {};
  }
  joined.flags = kJoined;
  joined.element = static_cast<std::uint8_t>(piece);
  joined.payload_bytes = static_cast<std::uint32_t>(joined.argument += piece);
  encode_header(joined, &buffer_[newest_write_]);
  if (const std::size_t growth = record_bytes(joined) - before; growth != 0) {
    end_ += growth;
    std::memset(&buffer_[end_ - kRecordAlignment.bytes()], 0, kRecordAlignment.bytes());
    Counters::mine().count(Event::message_bytes, growth);
  }
  return {&buffer_[newest_write_ + kHeaderBytes + joined.argument - piece], piece};
}

bool Outbox::acknowledge_newest() {
  if (newest_write_ == kNone) return false;
  buffer_[newest_write_ + kFlagsPosition] |= std::byte{kAcknowledge};
  newest_write_ = kNone;
  return true;
}

Result<bool> Outbox::drain(Stream& stream) {
  newest_write_ = kNone;
  if (!loans_.empty()) return drain_with_loans(stream);
  if (begin_ == end_) return false;
  ConstBytes unsent(buffer_.data() + begin_, end_ - begin_);
  std::span<ConstBytes> pieces(&unsent, 1);
  Result<bool> moved = write_pieces(stream, pieces);
  if (pieces.empty()) {
    clear();
  } else {
    begin_ = end_ - unsent.size();
  }
  return moved;
}

Result<bool> Outbox::drain_with_loans(Stream& stream) {
  std::vector<ConstBytes> all;
  std::size_t position = begin_;
  for (const Loan& loan : loans_) {
    all.emplace_back(buffer_.data() + position, loan.position - position);
    all.push_back(loan.payload);
    position = loan.position;
  }
  if (position < end_) all.emplace_back(buffer_.data() + position, end_ - position);

  std::span<ConstBytes> pieces(all);
  Result<bool> moved = write_pieces(stream, pieces);
  ByteString rest;
  for (const ConstBytes piece : pieces) rest.insert(rest.end(), piece.begin(), piece.end());
  clear();
  if (!rest.empty()) {
    end_ = rest.size();
    buffer_ = std::move(rest);
  }
  return moved;
}

void Outbox::clear() {
  begin_ = end_ = lent_bytes_ = 0;
  loans_.clear();
  newest_write_ = kNone;
}

}  // namespace plumb::core
