#pragma once

#include <cstdlib>
#include <vector>

#include "window/target/served_window.hpp"

namespace plumb::core {

inline constexpr int kTestSignals = 4;

// A NodeBlock of these ranks of a window, each with a segment of `segment_bytes`.
inline NodeBlock block_of(const std::vector<int>& ranks, std::size_t window_ranks,
                          std::uint64_t segment_bytes = 0) {
  std::uint64_t end = NodeBlock::control_bytes(ranks.size(), {kTestSignals});
  std::vector<NodeBlock::Member> members;
  members.reserve(ranks.size());
  for (const int rank : ranks) members.push_back({rank, std::exchange(end, end + segment_bytes)});
  Result<Mapping> memory = Mapping::anonymous(end + 1, kLineAlignment);
  if (!memory.ok()) std::abort();
  return {std::move(*memory), std::move(members), window_ranks, {kTestSignals}};
}

// Has the engine know these processes, its own among them, as if each were alone on a node and
// reached by tcp.
inline std::shared_ptr<const Roster> roster_of(Engine& engine,
                                               const std::vector<ProcessId>& processes) {
  constexpr std::uint64_t kId = 1;
  AddressTable::Writer writer;
  std::vector<Links> links(processes.size());
  int own = 0;
  for (int rank = 0; rank < std::ssize(processes); ++rank) {
    EndpointAddress address;
    address.process = processes[rank];
    address.node = std::to_string(rank);
    writer.add(address, rank);
    if (address.process == engine.id()) own = rank;
    if (address.process != engine.id()) links[rank].set_messenger(TransportId::tcp);
  }
  const auto book = std::make_shared<const AddressBook>(
      AddressBook{kId, AddressTable(writer.finish()), own, std::move(links)});
  engine.add_book(book);
  auto roster = std::make_shared<const Roster>(kId, book, RankList::first(book->table.size()));
  engine.directory().add(roster);
  return roster;
}

// Rank 0 of a window over the caller's memory, alone on its node and with no job around it.
class LoneTarget {
 public:
  // Dynamic if `memory` is empty.
  LoneTarget(std::shared_ptr<const Roster> members, std::uint64_t context, Bytes memory)
      : members_(std::move(members)), block_(directory_.add(block_of({0}, members_->size()))) {
    const auto stripes = directory_.process_stripes();
    if (!stripes.ok()) std::abort();
    block_->control(0).pid = 1;
    served = {.context = context,
              .members = members_.get(),
              .memory = {memory.data(), {.end = 0}, &directory_},
              .bytes = memory.size(),
              .dynamic = memory.empty(),
              .block = block_.get(),
              .control = &block_->control(0),
              .words = std::make_shared<PeerWordTable>(*block_, block_->control(0)),
              .process_stripes = *stripes};
  }

  std::int64_t signal_count(int counter) const {
    return block_->counters_of(served.control)->count(counter);
  }

  ServedWindow served;

 private:
  std::shared_ptr<const Roster> members_;
  StripeDirectory directory_;
  std::shared_ptr<const NodeBlock> block_;
};

}  // namespace plumb::core
