#include "team/team.hpp"

#include <algorithm>
#include <tuple>

#include "base/counters.hpp"

namespace plumb::core {

// SplitMix64's finaliser: contexts derived from a random one are as good as random.
std::uint64_t Team::next_context() {
  std::uint64_t bits = context_ + ++children_ * 0x9e3779b97f4a7c15;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

int Team::rank_at(std::int64_t distance) const {
  return static_cast<int>((rank_ + distance + size()) % size());
}

// Returns once the stream has the bytes, since nothing may poll after the collective call.
Status Team::send(int to, ConstBytes bytes) {
  Peer& receiver = peer(to);
  const MessageHeader header{
      .kind = MessageKind::collective, .context = context_, .argument = bytes.size()};
  EngineLock lock = engine().lock();
  do {
    const ConstBytes piece = bytes.first(std::min(bytes.size(), kMaxPayloadBytes));
    engine().append(receiver, header, piece);
    bytes = bytes.subspan(piece.size());
  } while (!bytes.empty());
  // Not until the outbox is empty: other threads may keep adding to it.
  const std::uint64_t end = receiver.bytes_drained + receiver.outbox.backlog();
  engine().push(receiver);
  if (receiver.stalled) progress_.wake_watcher(lock);
  return wait_for(to).until(lock, [&] { return receiver.bytes_drained >= end; });
}

Result<ByteString> Team::receive(int from) {
  Counters::mine().count(Event::rounds);
  std::vector<CollectiveMessage>& messages = peer(from).collectives;
  EngineLock lock = engine().lock();
  auto message = messages.end();
  PLUMB_TRY(wait_for(from).until(lock, [&] {
    message = std::find_if(messages.begin(), messages.end(), [this](const CollectiveMessage& each) {
      return each.context == context_;
    });
    return message != messages.end() && message->bytes.size() >= message->length;
  }));
  ByteString bytes = std::move(message->bytes);
  messages.erase(message);
  return bytes;
}

Result<ByteString> Team::receive_exactly(int from, std::size_t bytes) {
  PLUMB_LET(message, receive(from));
  if (message.size() != bytes) {
    return fail(Code::count,
                "rank {} sent {} bytes where {} were due; every rank must make the same "
                "collective calls, with the same sizes",
                from, message.size(), bytes);
  }
  return std::move(message);
}

// Sends to the rank `distance` below, and receives from the rank as far above.
Result<ByteString> Team::shift(int distance, ConstBytes bytes) {
  PLUMB_TRY(send(rank_at(-distance), bytes));
  return receive(rank_at(distance));
}

Result<std::shared_ptr<Team>> Team::split(int color, int key) {
  PLUMB_LET(choices, share(WireWriter().put(color).put(key).take()));
  const std::uint64_t context = next_context();
  if (color < 0) return std::shared_ptr<Team>();

  std::vector<std::pair<int, int>> order;  // Key, then old rank.
  for (int rank = 0; rank < size(); ++rank) {
    WireReader choice(choices[rank]);
    if (choice.get<int>() == color) order.emplace_back(choice.get<int>(), rank);
  }
  std::sort(order.begin(), order.end());
  auto roster = std::make_shared<Roster>();
  int new_rank = 0;
  for (const auto& entry : order) {
    if (entry.second == rank_) new_rank = static_cast<int>(roster->peers.size());
    roster->peers.push_back(&peer(entry.second));
    roster->memory_domains.push_back(memory_domain(entry.second));
  }
  return std::make_shared<Team>(progress_, std::move(roster), new_rank, context);
}

TransportSet Team::transports_to(int rank) const {
  TransportSet set;
  if (rank == rank_) return set.set(index_of(TransportId::self));
  for (const auto& transport : {peer(rank).messenger, peer(rank).copier}) {
    if (transport) set.set(index_of(*transport));
  }
  return set;
}

}  // namespace plumb::core
