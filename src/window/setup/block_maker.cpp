#include "window/setup/block_maker.hpp"

#include <algorithm>

namespace plumb::core {

Result<NodeBlock> BlockMaker::make() {
  constexpr std::uint64_t kRetreat = 512;
  for (std::uint64_t cap = kMaxAlignment.bytes();; cap /= kRetreat) {
    const Alignment most = Alignment::found_in(std::max<std::uint64_t>(cap, 1));
    const bool can_retreat =
        std::any_of(proposals_.begin(), proposals_.end(), [most](const Proposal& proposal) {
          return allocates(proposal.flavor) &&
                 std::min(proposal.preferred, most) > proposal.required;
        });
    failed_everywhere_ = false;
    Result<NodeBlock> block = try_to_make(most);
    if (!can_retreat) return block;
    Status status = failed_everywhere_ ? block.status() : team_.agree(block.status());
    if (status.ok()) return block;
    failed_everywhere_ = true;
    if (status.code() != Code::no_memory) return status;
  }
}

Result<NodeBlock> BlockMaker::try_to_make(Alignment most_preferred) {
  std::vector<SegmentRequest> requests(members_.size());
  std::uint64_t total = 0;
  for (std::size_t i = 0; i < members_.size(); ++i) {
    const Proposal& proposal = proposals_[members_[i]];
    if (!allocates(proposal.flavor)) break;
    requests[i] = {proposal.bytes,
                   std::max(proposal.required, std::min(proposal.preferred, most_preferred))};
    if (members_[i] == team_.rank()) granted_ = requests[i].alignment;
    total += proposal.bytes;
  }
  const Placement placement = place_segments(requests, contiguous_, proposals_.size());

  const Result<std::vector<ByteString>> keys = team_.share(create_file(total, placement));
  failed_everywhere_ = !keys.ok();
  PLUMB_TRY(keys);
  PLUMB_LET(memory, map_file((*keys)[members_.front()], placement));
  std::vector<NodeBlock::Member> members(members_.size());
  for (std::size_t i = 0; i < members.size(); ++i) {
    members[i] = {members_[i], placement.segment_offsets[i]};
  }
  return NodeBlock(std::move(memory), std::move(members), proposals_.size());
}

// The first member makes the file.
Result<ByteString> BlockMaker::create_file(std::uint64_t data_bytes, const Placement& placement) {
  if (members_.size() == 1 || members_.front() != team_.rank()) return ByteString();
  PLUMB_TRY(check_affordable(data_bytes).within("the window's ranks on this node together"));
  PLUMB_LET(file, SharedFile::create("window", placement.bytes));
  file_ = std::move(file);
  WireWriter writer;
  put_file_key(writer, file_.key());
  return writer.take();
}

Result<Mapping> BlockMaker::map_file(ConstBytes key, const Placement& placement) const {
  if (members_.size() == 1) return Mapping::anonymous(placement.bytes, placement.alignment);
  if (members_.front() == team_.rank()) return file_.map(0, placement.bytes, placement.alignment);
  WireReader reader(key);
  PLUMB_LET(file, SharedFile::open(get_file_key(reader)));
  return file.map(0, placement.bytes, placement.alignment);
}

}  // namespace plumb::core
