#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "memory/segment.hpp"
#include "window/shared/control.hpp"
#include "window/shared/signal_counters.hpp"

namespace plumb::core {

// The memory that the ranks of one node share for a window, as this process maps it:
//
//   | NodeBarrier | Control, PeerWords... of each member | their SignalCounters | their segments |
//
// Its shape is fixed, so any thread may use it.
class NodeBlock {
 public:
  struct Member {
    int rank = 0;
    std::uint64_t segment_offset = 0;
  };

  // Of the Control of the member with this index; one past the last gives their end.
  static std::uint64_t control_offset(std::size_t index, std::size_t members) {
    return sizeof(NodeBarrier) +
           index * kLineAlignment.round_up(sizeof(Control) + members * sizeof(PeerWords));
  }

  // The same for its SignalCounters, if each member has `signals` of them.
  static std::uint64_t signals_offset(std::size_t index, std::size_t members, int signals) {
    return control_offset(members, members) +
           index * kLineAlignment.round_up(SignalCounters::bytes_for(signals));
  }

  // The members are in the order of their ranks, and of their segments.
  NodeBlock(Mapping memory, std::vector<Member> members, std::size_t window_ranks, int signals)
      : memory_(std::move(memory)),
        members_(std::move(members)),
        window_ranks_(window_ranks),
        signals_(signals) {}

  std::span<const Member> members() const { return members_; }
  std::optional<std::size_t> index_of(int rank) const;
  bool has_every_rank() const { return members_.size() == window_ranks_; }

  NodeBarrier& barrier() const { return word_at<NodeBarrier>(0); }
  Control& control(std::size_t index) const {
    return word_at<Control>(control_offset(index, members_.size()));
  }
  int signal_count() const { return signals_; }
  // Null if there are none.
  SignalCounters* signals(std::size_t index) const {
    if (signals_ == 0) return nullptr;
    return &word_at<SignalCounters>(signals_offset(index, members_.size(), signals_));
  }
  std::byte* segment(std::size_t index) const {
    return memory_.data() + members_[index].segment_offset;
  }
  StripeView stripes(std::size_t index) const {
    return {&control(index).stripes, -address_of(segment(index))};
  }

  std::uintptr_t first() const { return address_of(memory_.data()); }
  std::uintptr_t end() const { return first() + memory_.size(); }
  // `address` is in the block.
  StripeRange stripes_at(std::uintptr_t address) const;

  std::optional<int> rank_of(std::int32_t pid) const;
  // The members that hold the lock of `rank`, which is one too, or may be taking it at this moment.
  std::vector<int> holders_of(int rank) const;

 private:
  // Aligned: a mapping starts on a page, and the offsets are multiples of the line.
  template <class Word>
  Word& word_at(std::uint64_t offset) const {
    return *static_cast<Word*>(static_cast<void*>(memory_.data() + offset));
  }

  Mapping memory_;
  std::vector<Member> members_;
  std::size_t window_ranks_;
  int signals_;
};

}  // namespace plumb::core
