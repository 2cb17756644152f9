#include "window/shared/node_block.hpp"

#include <algorithm>

namespace plumb::core {

// What lies ahead of the first segment, or in the gap behind one, counts as part of it.
StripeRange NodeBlock::stripes_at(std::uintptr_t address) const {
  const auto next = std::upper_bound(
      members_.begin() + 1, members_.end(), address - first(),
      [](std::uint64_t offset, const Member& member) { return offset < member.segment_offset; });
  const auto index = static_cast<std::size_t>(next - members_.begin()) - 1;
  return {stripes(index), index > 0 ? address_of(segment(index)) : first(),
          next != members_.end() ? address_of(segment(index + 1)) : end()};
}

std::optional<std::size_t> NodeBlock::index_of(int rank) const {
  const auto found =
      std::lower_bound(members_.begin(), members_.end(), rank,
                       [](const Member& member, int wanted) { return member.rank < wanted; });
  if (found == members_.end() || found->rank != rank) return std::nullopt;
  return found - members_.begin();
}

std::optional<int> NodeBlock::rank_of(std::int32_t pid) const {
  for (std::size_t i = 0; i < members_.size(); ++i) {
    if (control(i).pid == pid) return members_[i].rank;
  }
  return std::nullopt;
}

std::vector<int> NodeBlock::holders_of(int rank) const {
  std::vector<int> holders;
  const std::optional<std::size_t> index = index_of(rank);
  for (std::size_t i = 0; index && i < members_.size(); ++i) {
    // Relaxed: a state that is out of date is seen right at the next look.
    const LockState state =
        control(i).peer_words()[*index].lock_state.load(std::memory_order_relaxed);
    if (state >= LockState::acquiring && state <= LockState::exclusive) {
      holders.push_back(members_[i].rank);
    }
  }
  return holders;
}

}  // namespace plumb::core
