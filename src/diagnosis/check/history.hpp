#pragma once

#include <cstdint>
#include <limits>
#include <vector>

#include "datatype/element.hpp"
#include "datatype/layout.hpp"
#include "diagnosis/place.hpp"
#include "window/access/operation.hpp"
#include "wire/codec.hpp"

// What a rank writes down while the program runs, for the next review: its accesses, and the events
// by which it may have passed order to others or got it from them.

namespace plumb::core::race {

using Time = std::int64_t;  // Nanoseconds. No two moments of a process have the same.
inline constexpr Time kNever = std::numeric_limits<Time>::max() / 2;
inline constexpr std::int64_t kNone = std::numeric_limits<std::int64_t>::max();
inline constexpr std::int64_t kAny = -1;

// A point in one process's run.
struct Moment {
  Time time = kNever;
  std::int64_t phase = kNone;   // The collective calls of the whole job that it has left.
  std::int64_t events = kNone;  // The number of its next OrderEvent.

  bool has_come() const { return events != kNone; }
};

enum class Medium : std::uint8_t {
  message,
  receipt,  // From a receive to the synchronous send that it matches.
  collective,
  nonblocking_collective,
  exclusive_lock,  // From an unlock of that kind.
  shared_lock,
  post,
  complete,
  signal,
  flag,  // From a write of window memory to whoever polls it.
};

// A way for order to pass. Ranks are the window's, or else the job's; each field may be kAny.
struct Channel {
  Medium medium = Medium::message;
  std::uint64_t window = 0;  // Its team's context; 0 for none.
  std::int64_t to = kAny;
  std::int64_t from = kAny;
  std::int64_t detail = kAny;  // A tag, a counter, or the first of `length` bytes of memory.
  std::int64_t length = 1;

  auto operator<=>(const Channel&) const = default;
};

// An acquire follows each release on its channel that was earlier in time, and of a lower level.
struct OrderEvent {
  Channel channel;
  bool acquires = false;
  std::int64_t level = 0;  // Of a signal: the sum of the sender's earlier ones, or what is awaited.
  Time time = 0;
  std::int64_t phase = 0;
};

// Polling by loads acquires flags at this level, which proves no operation complete.
inline constexpr std::int64_t kLevelOfLoads = 1;
// A put of up to so many bytes may be a flag.
inline constexpr std::uint64_t kLongestFlag = 8;

// The latest events of one rank.
struct EventLog {
  std::int64_t first = 0;  // The number of events[0].
  Time complete_since = std::numeric_limits<Time>::min() / 2;
  std::vector<OrderEvent> events;
};

enum class Deed : std::uint8_t {
  operation,
  touch,   // A load or a store of the target's own, which a watchpoint saw.
  change,  // Bytes that became different: a store, unless an operation explains them.
  no_put,  // The target's promise, which counts as reading all of its memory.
  lock,    // An epoch, which counts as an access to the byte before the window.
  post,
  start,
};

enum class Hold : std::uint8_t { none, shared, exclusive };

// One access to one target's memory. The exact time of a touch or a change is unknown, so it begins
// at the latest moment possible and ends at the earliest: any doubt then counts as order.
struct AccessRecord {
  Deed deed = Deed::operation;
  Verb verb = Verb::put;
  Op op = Op::replace;
  Element element = Element::byte;
  Hold hold = Hold::none;  // The origin's lock on the target.
  bool no_check = false;
  bool is_retyped = false;     // The front door has put another element in the program's place.
  bool is_polled = false;      // A touch or change next to a sync.
  bool is_spun_on = false;     // A touch by a loop.
  bool is_active = false;      // In a fence or start epoch.
  bool only_explains = false;  // What could order it is forgotten, so it draws no finding.
  int origin = 0;
  int target = 0;
  PlaceId place = kUnknownPlace;
  PlaceId denial = kUnknownPlace;  // Of a change: the call that asserted that there was no store.
  bool is_denied = false;
  bool is_before_place = false;  // Of a change: `place` is only the next call.
  Moment begin;
  Moment end;                          // Complete at the target.
  Time earliest = 0;                   // The memory may have been written from here
  Time latest = kNever;                // to here.
  std::vector<std::int64_t> carriers;  // Releases whose acquirers see the access complete.
  bool is_followed = false;            // One of them stands for all earlier writes.
  std::int64_t serial = 0;             // Of a post or start: its number between these two ranks.
  std::vector<Run> runs;               // Offsets in the window, or addresses in a dynamic one.
  ByteString data;  // The first bytes that a contiguous put or a change has written.

  bool is_atomic() const { return deed == Deed::operation && verb >= Verb::accumulate; }
  bool is_own() const { return deed == Deed::touch || deed == Deed::change; }
  bool is_remote_write() const {
    return deed == Deed::operation && verb != Verb::get && !(is_atomic() && op == Op::no_op);
  }
};

// The first `bytes` of a shape's data, from `base`, in `most` runs at most.
std::vector<Run> runs_of(Shape shape, std::uint64_t bytes, std::int64_t base, std::size_t most);
bool covers(const std::vector<Run>& runs, std::int64_t offset);

// The writers subtract `zero` from each time.
void put_record(WireWriter& writer, const AccessRecord& record, Time zero);
AccessRecord get_record(WireReader& reader);
void put_log(WireWriter& writer, const EventLog& log, Time zero);
EventLog get_log(WireReader& reader);

}  // namespace plumb::core::race
