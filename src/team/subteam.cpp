#include "team/subteam.hpp"

#include <algorithm>
#include <bit>

#include "base/counters.hpp"
#include "team/meeting.hpp"

namespace plumb::core {
namespace {

// Returns whether that was all.
bool read_items(ConstBytes message, std::int64_t count, std::vector<ByteString>& items) {
  WireReader reader(message);
  for (std::int64_t i = 0; i < count; ++i) {
    const ConstBytes bytes = reader.get_bytes();
    items.emplace_back(bytes.begin(), bytes.end());
  }
  return reader.finished();
}

}  // namespace

Status mismatched_collective(int rank) {
  return fail(Code::sync,
              "rank {} is in another collective call; all ranks must make them in the same order",
              rank);
}

int Subteam::rank_at(std::int64_t distance) const {
  return ranks_[static_cast<int>((place_ + distance + size()) % size())];
}

// Returns once the stream has the bytes, since nothing may poll after the collective call.
Status Subteam::send(int to, ConstBytes bytes) {
  Engine& engine = progress_.engine();
  const MessageHeader header{
      .kind = MessageKind::collective, .context = context_, .argument = bytes.size()};
  EngineLock lock = engine.lock();
  Peer& receiver = engine.peer(roster_.process(to));
  do {
    const ConstBytes piece = bytes.first(std::min(bytes.size(), kMaxPayloadBytes));
    engine.append(receiver, header, piece);
    bytes = bytes.subspan(piece.size());
  } while (!bytes.empty());
  // Not until the outbox is empty: other threads may keep adding to it.
  const std::uint64_t end = receiver.bytes_drained + receiver.outbox.backlog();
  engine.push(receiver);
  if (receiver.stalled) progress_.wake_watcher(lock);
  Meeting meeting(engine, roster_, context_, to);
  return Wait(progress_, roster_, to, context_, &meeting).until(lock, [&] {
    return receiver.bytes_drained >= end;
  });
}

Result<ByteString> Subteam::receive(int from) {
  Counters::mine().count(Event::rounds);
  Engine& engine = progress_.engine();
  EngineLock lock = engine.lock();
  std::vector<CollectiveMessage>& messages = engine.peer(roster_.process(from)).collectives;
  auto message = messages.end();
  Meeting meeting(engine, roster_, context_, from);
  PLUMB_TRY(Wait(progress_, roster_, from, context_, &meeting).until(lock, [&] {
    message = std::find_if(messages.begin(), messages.end(), [this](const CollectiveMessage& each) {
      return each.context == context_;
    });
    return message != messages.end() && message->bytes.size() >= message->length;
  }));
  ByteString bytes = std::move(message->bytes);
  messages.erase(message);
  return bytes;
}

// Sends to the rank `distance` places below, and receives from the rank as far above.
Result<ByteString> Subteam::shift(std::int64_t distance, ConstBytes bytes) {
  PLUMB_TRY(send(rank_at(-distance), bytes));
  return receive(rank_at(distance));
}

Status Subteam::disseminate(const Encode& encode, const Merge& merge) {
  for (std::int64_t distance = 1; distance < size(); distance *= 2) {
    PLUMB_LET(heard, shift(distance, encode()));
    PLUMB_TRY(merge(rank_at(distance), heard));
  }
  return {};
}

// A binomial tree: a rank's parent is its place less its lowest set bit.
Status Subteam::reduce(const Encode& encode, const Merge& merge) {
  for (std::int64_t distance = 1; distance < size(); distance *= 2) {
    if ((place_ & distance) != 0) return send(rank_at(-distance), encode());
    if (place_ + distance >= size()) continue;
    PLUMB_LET(heard, receive(rank_at(distance)));
    PLUMB_TRY(merge(rank_at(distance), heard));
  }
  return {};
}

// The same tree, with the places counted from the root.
Status Subteam::broadcast(ByteString& bytes, int root) {
  const auto ranks = static_cast<unsigned>(size());
  const unsigned place = (place_ + ranks - root) % ranks;
  const unsigned reach = place == 0 ? std::bit_ceil(ranks) : place & -place;
  if (place != 0) {
    PLUMB_LET(heard, receive(rank_at(-std::int64_t{reach})));
    bytes = std::move(heard);
  }
  for (unsigned distance = reach / 2; distance > 0; distance /= 2) {
    if (place + distance < ranks) PLUMB_TRY(send(rank_at(distance), bytes));
  }
  return {};
}

// Bruck's algorithm: `known[i]` comes from the rank i places above this one.
Result<std::vector<ByteString>> Subteam::all_gather(ByteString mine) {
  std::vector<ByteString> known;
  known.reserve(size());
  known.push_back(std::move(mine));
  for (std::int64_t distance = 1; distance < size(); distance *= 2) {
    const std::int64_t count = std::min(distance, size() - distance);
    WireWriter writer;
    for (std::int64_t i = 0; i < count; ++i) writer.put_bytes(known[i]);
    PLUMB_LET(heard, shift(distance, writer.take()));
    if (!read_items(heard, count, known)) return mismatched_collective(rank_at(distance));
  }
  std::rotate(known.begin(), known.end() - place_, known.end());
  return known;
}

Result<std::vector<ByteString>> Subteam::all_gather_by_tree(ConstBytes mine) {
  ByteString joined = WireWriter().put_bytes(mine).take();
  PLUMB_TRY(reduce([&] { return joined; },
                   [&](int /*rank*/, ConstBytes theirs) {
                     joined.insert(joined.end(), theirs.begin(), theirs.end());
                     return Status();
                   }));
  PLUMB_TRY(broadcast(joined));
  std::vector<ByteString> all;
  if (!read_items(joined, size(), all)) return mismatched_collective(ranks_[0]);
  return all;
}

// Bruck's algorithm. Block i is for the rank i places below, and moves by each set bit of i.
Status Subteam::all_to_all(Bytes blocks) {
  const std::size_t each = blocks.size() / size();
  const auto block = [&](std::int64_t index) { return blocks.subspan(index * each, each); };
  const auto reverse_blocks = [&](int first, int last) {
    for (; first < last; ++first, --last) {
      std::swap_ranges(block(first).begin(), block(first).end(), block(last).begin());
    }
  };
  reverse_blocks(0, place_);
  reverse_blocks(place_ + 1, size() - 1);
  for (std::int64_t distance = 1; distance < size(); distance *= 2) {
    WireWriter writer;
    for (std::int64_t i = distance; i < size(); i = (i + 1) | distance) writer.put_raw(block(i));
    const ByteString sent = writer.take();
    PLUMB_LET(heard, shift(distance, sent));
    if (heard.size() != sent.size()) return mismatched_collective(rank_at(distance));
    const std::byte* next = heard.data();
    for (std::int64_t i = distance; i < size(); i = (i + 1) | distance, next += each) {
      std::copy_n(next, each, block(i).begin());
    }
  }
  // Now block i is from the rank i places above.
  std::rotate(blocks.begin(), blocks.end() - static_cast<std::ptrdiff_t>(place_ * each),
              blocks.end());
  return {};
}

Result<ByteString> Subteam::swap_with(int place, ConstBytes bytes) {
  PLUMB_TRY(send(ranks_[place], bytes));
  return receive(ranks_[place]);
}

}  // namespace plumb::core
