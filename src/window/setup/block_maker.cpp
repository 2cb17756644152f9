#include "window/setup/block_maker.hpp"

#include <algorithm>

namespace plumb::core {

Result<NodeBlock> BlockMaker::make(std::optional<Alignment> least_fallback) {
  constexpr std::uint64_t kRetreat = 512;
  for (std::uint64_t cap = kMaxAlignment.bytes();; cap /= kRetreat) {
    const Alignment most = Alignment::found_in(std::max<std::uint64_t>(cap, 1));
    Result<NodeBlock> block = try_to_make(most);
    if (!least_fallback || most <= *least_fallback) return block;
    Status status = team_.agree(block.status());
    if (status.ok()) return block;
    if (status.code() != Code::no_memory) {
      failed_everywhere_ = true;
      return status;
    }
  }
}

Result<NodeBlock> BlockMaker::try_to_make(Alignment most_preferred) {
  std::vector<SegmentRequest> requests(proposals_.size());
  std::uint64_t total = 0;
  for (int i = 0; i < members_.size(); ++i) {
    const Proposal& proposal = proposals_[i];
    if (!allocates(proposal.flavor)) break;
    requests[i] = {proposal.bytes,
                   std::max(proposal.required, std::min(proposal.preferred, most_preferred))};
    if (members_[i] == team_.rank()) granted_ = requests[i].alignment;
    total += proposal.bytes;
  }
  const Placement placement = place_segments(requests, contiguous_, signals_);

  PLUMB_LET(memory, members_.size() == 1 ? Mapping::anonymous(placement.bytes, placement.alignment)
                                         : map_together(total, placement));
  std::vector<NodeBlock::Member> members(proposals_.size());
  for (int i = 0; i < members_.size(); ++i)
    members[i] = {members_[i], placement.segment_offsets[i]};
  return NodeBlock(std::move(memory), std::move(members), team_.size(), signals_);
}

// The first member makes the file. If it fails, so do the others, and its rank is the lowest.
Result<Mapping> BlockMaker::map_together(std::uint64_t data_bytes, const Placement& placement) {
  const bool is_first = members_[0] == team_.rank();
  WireWriter mine;
  if (is_first) {
    put_status(mine, create_file(data_bytes, placement));
    put_file_key(mine, file_.key());
  }
  PLUMB_LET(all, team_.gather_among(members_, mine.take()));
  WireReader reader(all.front());
  PLUMB_TRY(get_status(reader));
  if (is_first) return file_.map(0, placement.bytes, placement.alignment);
  PLUMB_LET(file, SharedFile::open(get_file_key(reader)));
  return file.map(0, placement.bytes, placement.alignment);
}

Status BlockMaker::create_file(std::uint64_t data_bytes, const Placement& placement) {
  PLUMB_TRY(check_affordable(data_bytes).within("the window's ranks on this node together"));
  PLUMB_LET(file, SharedFile::create("window", placement.bytes));
  file_ = std::move(file);
  return {};
}

}  // namespace plumb::core
