#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.hpp"
#include "base/status.hpp"

namespace plumb::run {

inline constexpr std::size_t kMaxHostFile = 64 * core::kMiB;
inline constexpr std::size_t kMaxHostName = 255;

struct Host {
  std::string name;
  int slots = 1;

  bool operator==(const Host&) const = default;
};

// Each host once, in the order of first mention, with at most kMaxRanks slots in all.
using Hosts = std::vector<Host>;

// Names reach ssh and a remote shell through the launcher, so nothing but a name may pass.
bool is_host_name(std::string_view name);

// Lines of "name", "name:2" or "name slots=2"; '#' starts a comment. The slots of a repeated name
// add up. A bad line is named by its number.
core::Result<Hosts> parse_host_file(std::string_view text);

// The same entries, parted by commas.
core::Result<Hosts> parse_host_list(std::string_view text);

int total_slots(const Hosts& hosts);

// The hosts that get ranks, with their number as `slots`. Ranks fill the slots in order, and more
// ranks than slots are shared out in proportion; each host's ranks are consecutive.
Hosts place_ranks(const Hosts& hosts, int ranks);

}  // namespace plumb::run
