#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "engine/peer.hpp"
#include "wire/message.hpp"

namespace plumb::core {

class Engine;

// Finds out which peers are in a team's collective call. A question stays with its receiver until a
// thread waits there in such a call, so a rank that is elsewhere, or stopped, is simply silent.
// Both records are pings, which a peer that knows nothing of this ignores. Under the engine's lock.
class RollCall {
 public:
  // For each peer that is there, the rank that it waits for; negative if that is no one rank.
  using Answers = std::map<const Peer*, int>;

  explicit RollCall(Engine& engine) : engine_(engine) {}

  // Collects that team's answers for as long as the caller keeps them.
  std::shared_ptr<const Answers> open(std::uint64_t context);
  void ask(Peer& peer, std::uint64_t context);
  // By a thread that waits in a collective call of that team.
  void answer(std::uint64_t context, int awaited);

  void take_ping(Peer& from, const MessageHeader& header);

 private:
  // The `offset` of a ping. An answer's `argument` is the awaited rank.
  enum class Ping : std::uint8_t { plain, question, answer };

  Engine& engine_;
  std::map<Peer*, std::uint64_t> questions_;  // The context of each peer's latest.
  std::vector<std::pair<std::uint64_t, std::weak_ptr<Answers>>> open_;
};

}  // namespace plumb::core
