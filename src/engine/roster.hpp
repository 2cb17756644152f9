#pragma once

#include <memory>

#include "base/rank_list.hpp"
#include "engine/address_book.hpp"

namespace plumb::core {

// Who is in a team, by rank, and how they lie on nodes. It never changes, so any thread may use it.
class Roster : public std::enable_shared_from_this<Roster> {
 public:
  // `entries` has each rank's entry in the book, and this process is among them.
  Roster(std::uint64_t id, std::shared_ptr<const AddressBook> book, RankList entries);
  // Those ranks of another roster, in that order.
  Roster(std::uint64_t id, const Roster& whole, const RankList& ranks);

  // Random, and the same on every rank.
  std::uint64_t id() const { return id_; }
  int rank() const { return rank_; }
  int size() const { return entries_.size(); }

  ProcessId process(int rank) const { return book_->table.process(entries_[rank]); }
  std::optional<int> rank_of(ProcessId process) const;
  Links links(int rank) const { return book_->links[entries_[rank]]; }
  // Those of all ranks' links.
  TransportSet copiers() const { return copiers_; }

  // The ranks on this one's node, in order.
  const RankList& neighbours() const { return neighbours_; }
  // Those of them that share memory with it: its domain. All ranks see the same domains.
  const RankList& domain() const { return domain_; }
  // The first rank of each domain.
  const RankList& leaders() const { return leaders_; }
  // The lowest rank that is not on the node of rank 0.
  std::optional<int> first_on_other_node() const { return first_on_other_node_; }

 private:
  RankList entries_of(const RankList& ranks) const;

  std::uint64_t id_;
  std::shared_ptr<const AddressBook> book_;
  RankList entries_;
  int rank_ = 0;
  TransportSet copiers_;
  RankList neighbours_;
  RankList domain_;
  RankList leaders_;
  std::optional<int> first_on_other_node_;
};

}  // namespace plumb::core
