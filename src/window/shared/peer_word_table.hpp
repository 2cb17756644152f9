#pragma once

#include "window/shared/node_block.hpp"
#include "window/shared/rank_map.hpp"

namespace plumb::core {

// What one rank keeps about each other rank of a window. For the members of its block, that lies in
// its Control, where they reach it. For any other rank it is made at the first mention.
// Thread-safe.
class PeerWordTable {
 public:
  PeerWordTable(const NodeBlock& block, Control& own) : block_(block), own_(own) {}

  PeerWords& operator[](int rank) {
    if (const auto index = block_.index_of(rank)) return own_.peer_words()[*index];
    return distant_.find_or_add(rank, [](PeerWords& /*zeroes*/) {});
  }

 private:
  const NodeBlock& block_;
  Control& own_;
  RankMap<PeerWords> distant_;
};

}  // namespace plumb::core
