#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "memory/segment.hpp"
#include "window/shared/control.hpp"
#include "window/shared/signal_counters.hpp"
#include "window/shared/signal_mailbox.hpp"

namespace plumb::core {

// The memory that the ranks of one node share for a window, as this process maps it:
//
//   | NodeBarrier | Control, PeerWords..., counters, mailbox of each member | their segments |
//
// Its shape is fixed, so any thread may use it.
class NodeBlock {
 public:
  struct Member {
    int rank = 0;
    std::uint64_t segment_offset = 0;
  };

  // What each member has for signals.
  struct Signals {
    int counters = 0;
    bool has_mailbox = false;
  };

  // Where the segments may begin.
  static std::uint64_t control_bytes(std::size_t members, Signals signals) {
    return sizeof(NodeBarrier) + members * MemberLayout(members, signals).bytes;
  }

  // The members are in the order of their ranks, and of their segments.
  NodeBlock(Mapping memory, std::vector<Member> members, std::size_t window_ranks, Signals signals)
      : memory_(std::move(memory)),
        members_(std::move(members)),
        window_ranks_(window_ranks),
        signals_(signals),
        layout_(members_.size(), signals) {}

  std::span<const Member> members() const { return members_; }
  std::optional<std::size_t> index_of(int rank) const;
  bool has_every_rank() const { return members_.size() == window_ranks_; }

  NodeBarrier& barrier() const { return word_at<NodeBarrier>(0); }
  Control& control(std::size_t index) const {
    return word_at<Control>(sizeof(NodeBarrier) + index * layout_.bytes);
  }
  int signal_count() const { return signals_.counters; }
  // These two are null if the window has none, or if `member` is.
  SignalCounters* counters_of(Control* member) const {
    return signals_.counters != 0 ? behind<SignalCounters>(member, layout_.counters) : nullptr;
  }
  SignalMailbox* mailbox_of(Control* member) const {
    return signals_.has_mailbox ? behind<SignalMailbox>(member, layout_.mailbox) : nullptr;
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
  // Offsets from a member's Control.
  struct MemberLayout {
    MemberLayout(std::size_t members, Signals signals)
        : counters(kLineAlignment.round_up(sizeof(Control) + members * sizeof(PeerWords))),
          mailbox(counters + kLineAlignment.round_up(SignalCounters::bytes_for(signals.counters))),
          bytes(mailbox + (signals.has_mailbox ? sizeof(SignalMailbox) : 0)) {}

    std::uint64_t counters;
    std::uint64_t mailbox;
    std::uint64_t bytes;
  };

  template <class Word>
  static Word* behind(Control* member, std::uint64_t offset) {
    if (member == nullptr) return nullptr;
    return static_cast<Word*>(
        static_cast<void*>(displaced(member, static_cast<std::int64_t>(offset))));
  }
  // Aligned: a mapping starts on a page, and the offsets are multiples of the line.
  template <class Word>
  Word& word_at(std::uint64_t offset) const {
    return *static_cast<Word*>(static_cast<void*>(memory_.data() + offset));
  }

  Mapping memory_;
  std::vector<Member> members_;
  std::size_t window_ranks_;
  Signals signals_;
  MemberLayout layout_;
};

}  // namespace plumb::core
