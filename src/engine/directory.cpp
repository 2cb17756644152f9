#include "engine/directory.hpp"

namespace plumb::core {

// A book without news is only kept for its teams, so there are no more books than teams and peers.
void Directory::add(std::shared_ptr<const AddressBook> book) {
  std::erase_if(books_,
                [](const Shelved& each) { return !each.has_news && each.book.use_count() == 1; });
  bool has_news = false;
  for (int entry = 0; entry < book->table.size() && !has_news; ++entry) {
    has_news = !find(book->table.process(entry));
  }
  books_.push_back({std::move(book), has_news});
}

std::optional<Directory::Listing> Directory::find(ProcessId process) const {
  for (const Shelved& each : books_) {
    if (const auto entry = each.book->table.find(process)) return Listing{each.book.get(), *entry};
  }
  return std::nullopt;
}

std::optional<Directory::Cover> Directory::cover(std::span<const ProcessId> processes) const {
  for (const Shelved& each : books_) {
    RankList entries;
    for (const ProcessId process : processes) {
      const std::optional<int> entry = each.book->table.find(process);
      if (!entry) break;
      entries.push_back(*entry);
    }
    if (entries.size() == std::ssize(processes)) return Cover{each.book, std::move(entries)};
  }
  return std::nullopt;
}

void Directory::add(const std::shared_ptr<const Roster>& roster) {
  if (rosters_.size() >= next_sweep_) {
    std::erase_if(rosters_, [](const auto& each) { return each.second.expired(); });
    next_sweep_ = 2 * rosters_.size() + 1;
  }
  rosters_[roster->id()] = roster;
}

std::shared_ptr<const Roster> Directory::find_roster(std::uint64_t id) const {
  const auto found = rosters_.find(id);
  return found != rosters_.end() ? found->second.lock() : nullptr;
}

}  // namespace plumb::core
