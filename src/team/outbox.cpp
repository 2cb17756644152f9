#include "team/outbox.hpp"

#include <algorithm>
#include <cstring>

#include "base/counters.hpp"

namespace plumb::core {
namespace {

// A buffer that grew past this in a burst is given back when it empties.
constexpr std::size_t kKeptOutboxBytes = 128 * kKiB;

void count_record(const MessageHeader& header) {
  Counters& counters = Counters::mine();
  counters.count(Event::messages);
  counters.count(Event::message_bytes, record_bytes(header));
}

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

std::byte* Outbox::extend(std::size_t bytes) {
  if (buffer_.size() - end_ < bytes) {
    if (loans_.empty() && begin_ > 0) {
      std::memmove(buffer_.data(), buffer_.data() + begin_, end_ - begin_);
      end_ -= std::exchange(begin_, 0);
    }
    buffer_.resize(std::max(buffer_.size(), end_ + bytes + end_ / 2));
  }
  return buffer_.data() + std::exchange(end_, end_ + bytes);
}

Bytes Outbox::append(const MessageHeader& header) {
  const std::size_t bytes = record_bytes(header);
  std::byte* record = extend(bytes);
  // Zeroes the padding, so that no earlier record shows through.
  std::memset(record + bytes - kRecordAlignment.bytes(), 0, kRecordAlignment.bytes());
  encode_header(header, record);
  const bool writes = header.kind == MessageKind::put || header.kind == MessageKind::accumulate;
  newest_write_ = writes ? std::optional(end_ - bytes) : std::nullopt;
  count_record(header);
  return {record + kHeaderBytes, header.payload_bytes};
}

void Outbox::lend(const MessageHeader& header, ConstBytes payload) {
  encode_header(header, extend(kHeaderBytes));
  loans_.push_back({end_, payload});
  lent_bytes_ += payload.size();
  const std::size_t padding = kRecordAlignment.padding(payload.size());
  std::fill_n(extend(padding), padding, std::byte{0});
  newest_write_.reset();
  count_record(header);
}

bool Outbox::acknowledge_newest() {
  if (!newest_write_) return false;
  buffer_[*newest_write_ + kFlagsPosition] |= std::byte{kAcknowledge};
  newest_write_.reset();
  return true;
}

Result<bool> Outbox::drain(Stream& stream) {
  newest_write_.reset();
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
  newest_write_.reset();
  if (buffer_.size() > kKeptOutboxBytes) buffer_ = ByteString();
}

}  // namespace plumb::core
