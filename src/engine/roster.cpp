#include "engine/roster.hpp"

namespace plumb::core {

Roster::Roster(std::uint64_t id, std::shared_ptr<const AddressBook> book, RankList entries)
    : id_(id), book_(std::move(book)), entries_(std::move(entries)) {
  const AddressTable& table = book_->table;
  const int own = book_->own_entry;
  const std::uint64_t first_node = table.node(entries_[0]);
  std::vector<bool> has_leader(table.size());  // By domain.
  for (int rank = 0; rank < size(); ++rank) {
    const int entry = entries_[rank];
    if (entry == own) rank_ = rank;
    if (const auto copier = book_->links[entry].copier()) copiers_.set(index_of(*copier));
    if (table.node(entry) == table.node(own)) neighbours_.push_back(rank);
    if (table.node(entry) != first_node && !first_on_other_node_) first_on_other_node_ = rank;
    if (table.domain(entry) == table.domain(own)) domain_.push_back(rank);
    if (!has_leader[table.domain(entry)]) leaders_.push_back(rank);
    has_leader[table.domain(entry)] = true;
  }
}

Roster::Roster(std::uint64_t id, const Roster& whole, const RankList& ranks)
    : Roster(id, whole.book_, whole.entries_of(ranks)) {}

RankList Roster::entries_of(const RankList& ranks) const {
  RankList entries;
  for (int place = 0; place < ranks.size(); ++place) entries.push_back(entries_[ranks[place]]);
  return entries;
}

std::optional<int> Roster::rank_of(ProcessId process) const {
  const std::optional<int> entry = book_->table.find(process);
  return entry ? entries_.place_of(*entry) : std::nullopt;
}

}  // namespace plumb::core
