#pragma once

#include <functional>
#include <string_view>

#include "bootstrap/exchange.hpp"

namespace plumb::bench {

// Prints what the ranks have spent, as lines of "phase field highest sum". The ranks meet through
// the launcher, so measuring adds nothing to plumb's counts.
class Meter {
 public:
  explicit Meter(core::Exchange& launcher) : launcher_(launcher) {}

  // Collective. Reports what `work` adds to the counters and to the heap, and its microseconds.
  core::Status measure(std::string_view phase, const std::function<core::Status()>& work);
  // Collective.
  core::Status report(std::string_view phase, std::string_view field, std::int64_t mine);

 private:
  core::Exchange& launcher_;
};

// This process's memory, with its share of the pages that others map too.
std::int64_t proportional_set_size();

}  // namespace plumb::bench
