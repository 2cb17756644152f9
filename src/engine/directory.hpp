#pragma once

#include <memory>
#include <span>
#include <unordered_map>
#include <vector>

#include "engine/roster.hpp"

namespace plumb::core {

// Everybody whom this process could talk to, and the teams that it is in. The engine makes a Peer
// from it at the first message. Under the engine's lock.
class Directory {
 public:
  struct Listing {
    const AddressBook* book;
    int entry;
  };
  // A book that lists all of some processes, and their entries in it.
  struct Cover {
    std::shared_ptr<const AddressBook> book;
    RankList entries;
  };

  bool is_empty() const { return books_.empty(); }
  void add(std::shared_ptr<const AddressBook> book);
  // These two take the oldest book that serves, so that the transports to a peer never change.
  std::optional<Listing> find(ProcessId process) const;
  std::optional<Cover> cover(std::span<const ProcessId> processes) const;

  // A roster can be found for as long as its team lives.
  void add(const std::shared_ptr<const Roster>& roster);
  std::shared_ptr<const Roster> find_roster(std::uint64_t id) const;

 private:
  struct Shelved {
    std::shared_ptr<const AddressBook> book;
    bool has_news;  // It lists a process that no older book does.
  };

  std::vector<Shelved> books_;  // Oldest first.
  std::unordered_map<std::uint64_t, std::weak_ptr<const Roster>> rosters_;
  std::size_t next_sweep_ = 0;
};

}  // namespace plumb::core
