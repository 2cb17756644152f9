#pragma once

#include <cstddef>
#include <cstdint>

#include "base/alignment.hpp"
#include "base/names.hpp"
#include "base/status.hpp"
#include "wire/codec.hpp"

// A stream between two processes is a sequence of records: a header, a payload, and padding up to
// kRecordAlignment. The padding only makes operands usually aligned; no reader relies on it.

namespace plumb::core {

enum class MessageKind : std::uint8_t {
  ping,            // Opens a connection, so that its loss is noticed.
  failure_notice,  // argument: a process whose end broke a wait of the sender.
  collective,      // argument: the message's length; payload: its next piece.

  // offset and argument: the first byte and the number of bytes in the target's window. With
  // kScattered, offset is instead the number of WireRuns at the front of the payload.
  put,
  get,
  accumulate,
  get_accumulate,
  compare_and_swap,  // payload: the new value, then the comparand.

  sync,  // Does nothing but what its flags say.
  lock,  // Unless the reply grants the lock, the sender is queued and gets lock_granted.
  unlock,
  post,         // argument: the sender's rank.
  complete,     // argument: the sender's rank.
  find_region,  // offset: an address in a dynamic window.
  help,         // Offers the receiver part of a copy. offset and argument: as in a put.

  // Answers the oldest open request. payload: data; argument: a lock's verdict; offset: how many
  // bytes of answers the receiver may have outstanding.
  reply,
  fault,  // The target refused a record. payload: a Status.

  watch_holders,  // The sender waits for the lock, and wants a notice if a holder has ended.

  // The keys to a dynamic window's regions: see RegisteredRegions. None has a reply.
  want_key,     // offset: an address; argument: the sender's rank.
  grant_key,    // offset: the region; argument: the key's number; payload: its length and key.
  revoke_key,   // offset and argument: as in the grant.
  release_key,  // argument: the key's number.

  lock_granted,  // To a sender of `lock` that was queued.
  describe,      // Asks for the window's extent, and for its key on the transport in `offset`.
  last = describe,
};

inline constexpr std::uint8_t kAcknowledge = 1;  // Send an empty reply when this is done.
inline constexpr std::uint8_t kScattered = 2;
inline constexpr std::uint8_t kMayBounce = 4;  // A misaligned atomic target is allowed.
inline constexpr std::uint8_t kExclusive = 8;  // The kind of lock that is taken or released.
// Of a put or a sync: the payload ends in a Signal, which is raised unless the record is refused.
inline constexpr std::uint8_t kSignals = 16;
// Of an operation or a sync: try the lock, and do nothing if that fails. The reply has the verdict.
inline constexpr std::uint8_t kLockFirst = 32;
inline constexpr std::uint8_t kUnlockAfter = 64;  // Of an operation, also one that is refused.
// Of a put: it stands for several that adjoin, each of `element` bytes, which land in their order.
inline constexpr std::uint8_t kJoined = 128;

// The `offset` of a failure notice. Each also says that the process has failed.
enum class NoticeKind : std::uint8_t {
  plain,
  answer_wanted,
  answer,
  team_knows,  // The whole team has been told, and has answered.
  pass_on,     // See NoticeTree. context: the branch's number; payload: a team and a range of it.
  passed_on,   // context: that number.
};

struct MessageHeader {
  MessageKind kind = MessageKind::ping;
  std::uint8_t flags = 0;
  std::uint8_t element = 0;
  std::uint8_t op = 0;
  std::uint32_t payload_bytes = 0;
  std::uint64_t context = 0;  // The team or window.
  std::uint64_t offset = 0;
  std::uint64_t argument = 0;

  bool has(std::uint8_t any_of) const { return (flags & any_of) != 0; }
  bool operator==(const MessageHeader&) const = default;
};

inline MessageHeader failure_notice(ProcessId failed, NoticeKind notice) {
  return {.kind = MessageKind::failure_notice,
          .offset = static_cast<std::uint64_t>(notice),
          .argument = static_cast<std::uint64_t>(failed)};
}

inline constexpr std::size_t kHeaderBytes = 32;
inline constexpr std::size_t kFlagsPosition = 1;
inline constexpr Alignment kRecordAlignment = Alignment::exactly<16>();

// A record up to this payload is handled in one piece.
inline constexpr std::size_t kMaxPayloadBytes = 32 * kKiB;
// A contiguous put or a reply may be larger, since it is copied into place as it arrives.
inline constexpr std::size_t kMaxBulkBytes = 512 * kKiB;

// The bounds of the allowance in a reply. An origin has the least until its first reply.
inline constexpr std::uint64_t kLeastAllowance = 64 * kKiB;
inline constexpr std::uint64_t kMostAllowance = kMiB;

inline std::size_t record_bytes(const MessageHeader& header) {
  return kHeaderBytes + kRecordAlignment.round_up(header.payload_bytes);
}

// Writes kHeaderBytes bytes.
inline void encode_header(const MessageHeader& header, std::byte* to) {
  store_le(to, header.kind);
  store_le(to + kFlagsPosition, header.flags);
  store_le(to + 2, header.element);
  store_le(to + 3, header.op);
  store_le(to + 4, header.payload_bytes);
  store_le(to + 8, header.context);
  store_le(to + 16, header.offset);
  store_le(to + 24, header.argument);
}

// Reads kHeaderBytes bytes. The result is whatever the peer sent: see is_framable().
inline MessageHeader decode_header(const std::byte* from) {
  return {.kind = load_le<MessageKind>(from),
          .flags = load_le<std::uint8_t>(from + kFlagsPosition),
          .element = load_le<std::uint8_t>(from + 2),
          .op = load_le<std::uint8_t>(from + 3),
          .payload_bytes = load_le<std::uint32_t>(from + 4),
          .context = load_le<std::uint64_t>(from + 8),
          .offset = load_le<std::uint64_t>(from + 16),
          .argument = load_le<std::uint64_t>(from + 24)};
}

// Whether the kind is known and the payload within its limit.
inline bool is_framable(const MessageHeader& header) {
  if (header.kind > MessageKind::last) return false;
  if (header.payload_bytes <= kMaxPayloadBytes) return true;
  const bool bulk = header.kind == MessageKind::reply ||
                    (header.kind == MessageKind::put && !header.has(kScattered | kSignals));
  return bulk && header.payload_bytes <= kMaxBulkBytes;
}

// An addition to one of the target's counters. With no amount it is none.
struct Signal {
  std::int64_t counter = 0;
  std::int64_t amount = 0;

  explicit operator bool() const { return amount != 0; }
};

inline constexpr std::size_t kSignalBytes = 16;

inline void add_signal_to(MessageHeader& header) {
  header.flags |= kSignals;
  header.payload_bytes += kSignalBytes;
}

// These two use the last kSignalBytes of the payload.
inline void encode_signal(const Signal& signal, Bytes payload) {
  store_le(payload.last(kSignalBytes).data(), signal.counter);
  store_le(payload.last(8).data(), signal.amount);
}
inline Signal decode_signal(ConstBytes payload) {
  return {.counter = load_le<std::int64_t>(payload.last(kSignalBytes).data()),
          .amount = load_le<std::int64_t>(payload.last(8).data())};
}

// `count` blocks of `block` bytes in the target's window, `stride` bytes apart.
struct WireRun {
  std::int64_t offset = 0;
  std::int64_t stride = 0;
  std::uint32_t block = 0;
  std::uint32_t count = 0;

  bool operator==(const WireRun&) const = default;
};

inline constexpr std::size_t kWireRunBytes = 24;
inline constexpr std::size_t kMaxWireRuns = 256;

// With the padding that keeps the data behind the list aligned.
constexpr std::size_t run_list_bytes(std::size_t runs) {
  return kRecordAlignment.round_up(runs * kWireRunBytes);
}

void encode_run(const WireRun& run, std::byte* to);
WireRun decode_run(const std::byte* from);

// A Status inside a larger message.
void put_status(WireWriter& writer, const Status& status);
Status get_status(WireReader& reader);

}  // namespace plumb::core
