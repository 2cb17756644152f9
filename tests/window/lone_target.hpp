#pragma once

#include <cstdlib>
#include <vector>

#include "window/target/served_window.hpp"

namespace plumb::core {

// A NodeBlock of these ranks of a window, each with a segment of `segment_bytes`.
inline NodeBlock block_of(const std::vector<int>& ranks, std::size_t window_ranks,
                          std::uint64_t segment_bytes = 0) {
  std::uint64_t end = NodeBlock::control_offset(ranks.size(), window_ranks);
  std::vector<NodeBlock::Member> members;
  members.reserve(ranks.size());
  for (const int rank : ranks) members.push_back({rank, std::exchange(end, end + segment_bytes)});
  Result<Mapping> memory = Mapping::anonymous(end + 1, kLineAlignment);
  if (!memory.ok()) std::abort();
  return {std::move(*memory), std::move(members), window_ranks};
}

// Rank 0 of a window over the caller's memory, alone on its node and with no job around it.
class LoneTarget {
 public:
  // Dynamic if `memory` is empty.
  LoneTarget(std::vector<Peer*> members, Bytes memory)
      : members_(std::move(members)), block_(directory_.add(block_of({0}, members_.size()))) {
    const auto stripes = directory_.process_stripes();
    if (!stripes.ok()) std::abort();
    block_->control(0).pid = 1;
    served = {.members = members_,
              .memory = {memory.data(), {.end = 0}, &directory_},
              .bytes = memory.size(),
              .dynamic = memory.empty(),
              .block = block_.get(),
              .control = &block_->control(0),
              .process_stripes = *stripes};
  }

  ServedWindow served;

 private:
  std::vector<Peer*> members_;
  StripeDirectory directory_;
  std::shared_ptr<const NodeBlock> block_;
};

}  // namespace plumb::core
