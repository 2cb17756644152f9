#pragma once

#include <vector>

namespace plumb::core {

struct Peer;

// Who is in a team, by rank.
struct Roster {
  std::vector<Peer*> peers;
  // Ranks with equal values can map each other's memory. The same on every rank.
  std::vector<int> memory_domains;
};

}  // namespace plumb::core
