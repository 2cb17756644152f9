#include "window/origin/target_table.hpp"

namespace plumb::core {

TargetTable::TargetTable(int size, int own_rank, const NodeBlock& block,
                         std::shared_ptr<PeerWordTable> words)
    : size_(size), own_rank_(own_rank), words_(std::move(words)) {
  const auto members = block.members();
  if (members.back().rank - members.front().rank + 1 == std::ssize(members)) {
    near_ = std::make_unique<Target[]>(members.size());  // NOLINT(*-avoid-c-arrays)
    first_near_ = members.front().rank;
    near_count_ = members.size();
  }
  for (std::size_t index = 0; index < members.size(); ++index) {
    Target& member = (*this)[members[index].rank];
    member.control = &block.control(index);
    member.words = &(*words_)[members[index].rank];
  }
}

Target& TargetTable::add(int rank) {
  PeerWords& words = (*words_)[rank];
  return far_->find_or_add(rank, [&words](Target& target) { target.words = &words; });
}

void TargetTable::set_memory(int rank, PeerMemory memory) {
  Target& target = (*this)[rank];
  target.mapped = memory.data;
  target.stripes = memory.stripes;
  mappings_.push_back(std::move(memory.mapping));
}

}  // namespace plumb::core
