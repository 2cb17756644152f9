#include "window/target/lock_holders.hpp"

namespace plumb::core {

std::vector<int> holders_in_block(const NodeBlock& block, int rank) {
  std::vector<int> holders;
  const std::optional<std::size_t> index = block.index_of(rank);
  for (std::size_t i = 0; index && i < block.members().size(); ++i) {
    // Relaxed: it is only reported.
    const LockState state =
        block.control(i).peer_words()[*index].lock_state.load(std::memory_order_relaxed);
    if (state == LockState::shared || state == LockState::exclusive) {
      holders.push_back(block.members()[i].rank);
    }
  }
  return holders;
}

std::vector<int> holders_of(const ServedWindow& window) {
  std::vector<int> holders = holders_in_block(*window.block, window.rank);
  for (const Peer* holder : window.locks.holders()) {
    if (const std::optional<int> rank = window.members->rank_of(holder->id))
      holders.push_back(*rank);
  }
  return holders;
}

}  // namespace plumb::core
