#pragma once

#include <map>
#include <vector>

#include "memory/address_range.hpp"

namespace plumb::core {

// What plumb knows of each page of the program's memory, kept by runs of like pages. Under its
// owner's lock.
class PageLedger {
 public:
  struct State {
    std::uint32_t claims = 0;
    std::uint32_t unmapped_claims = 0;  // Those through which a peer's kernel may be writing.
    bool shared = false;
    bool advised_huge = false;  // Of a shared page: what it was before.

    bool operator==(const State&) const = default;
  };

  template <class Change>
  void update(AddressRange pages, Change change) {
    if (pages.empty()) return;
    const auto end = cut_at(pages.end);
    auto run = cut_at(pages.first);
    for (auto each = run; each != end; ++each) change(each->second);
    for (const auto stop = std::next(end); run != stop;) {
      const State below = run == runs_.begin() ? State() : std::prev(run)->second;
      run = run->second == below ? runs_.erase(run) : std::next(run);
    }
  }

  // The longest parts of `pages` whose state `matches`, which the default state must not.
  template <class Predicate>
  std::vector<AddressRange> find(AddressRange pages, Predicate matches) const {
    std::vector<AddressRange> parts;
    auto run = runs_.upper_bound(pages.first);
    if (run != runs_.begin()) --run;
    for (; run != runs_.end() && run->first < pages.end; ++run) {
      if (!matches(run->second)) continue;
      const AddressRange part = pages.within({run->first, std::next(run)->first});
      if (!parts.empty() && parts.back().end == part.first) {
        parts.back().end = part.end;
      } else {
        parts.push_back(part);
      }
    }
    return parts;
  }

 private:
  using Runs = std::map<std::uintptr_t, State>;

  Runs::iterator cut_at(std::uintptr_t address) {
    const auto above = runs_.upper_bound(address);
    return runs_.try_emplace(above, address,
                             above == runs_.begin() ? State() : std::prev(above)->second);
  }

  Runs runs_;  // Each lasts until the next starts. The last has the default state.
};

}  // namespace plumb::core
