#pragma once

#include <optional>
#include <span>

#include "team/team.hpp"
#include "window/setup/placement.hpp"
#include "window/setup/proposal.hpp"
#include "window/shared/node_block.hpp"

namespace plumb::core {

// Makes and maps the NodeBlock of a new window, together with the other ranks. It lives until all
// have mapped the block, since one of them holds its file open for the rest.
class BlockMaker {
 public:
  // `members`: the ranks that share this rank's block, in the order of `proposals`.
  BlockMaker(Team& team, std::span<const Proposal> proposals, const RankList& members,
             bool contiguous, NodeBlock::Signals signals)
      : team_(team),
        proposals_(proposals),
        members_(members),
        contiguous_(contiguous),
        signals_(signals) {}

  // Collective. Tries the preferred alignments, and less of them while address space is short.
  // `least_fallback` is the Survey's.
  Result<NodeBlock> make(std::optional<Alignment> least_fallback);

  // After a failure: whether every rank knows of it already.
  bool failed_everywhere() const { return failed_everywhere_; }
  // After a success: the alignment of this rank's segment.
  Alignment granted() const { return granted_; }

 private:
  Result<NodeBlock> try_to_make(Alignment most_preferred);
  Result<Mapping> map_together(std::uint64_t data_bytes, const Placement& placement);
  Status create_file(std::uint64_t data_bytes, const Placement& placement);

  Team& team_;
  std::span<const Proposal> proposals_;
  const RankList& members_;
  bool contiguous_;
  NodeBlock::Signals signals_;
  SharedFile file_;
  bool failed_everywhere_ = false;
  Alignment granted_;
};

}  // namespace plumb::core
