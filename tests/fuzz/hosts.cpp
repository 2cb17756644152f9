// Host files, host lists and Slurm's node lists.

#include "tools/plumbrun/hosts.hpp"

#include <algorithm>
#include <set>

#include "tests/fuzz/fuzz.hpp"
#include "tools/plumbrun/slurm.hpp"

namespace plumb::core {
namespace {

void check_hosts(const Result<run::Hosts>& hosts, int ranks) {
  if (!hosts.ok()) return expect(!hosts.status().message().empty(), "a refusal has a reason");
  expect(!hosts->empty(), "there is a host");
  std::set<std::string_view> names;
  for (const run::Host& host : *hosts) {
    expect(host.slots > 0, "a host has slots");
    expect(!host.name.empty() && host.name.size() <= run::kMaxHostName, "a name has a length");
    // It goes into another launcher's command line.
    expect(host.name.front() != '-' && host.name.find_first_of(", \n") == std::string::npos,
           "a name is one word, and no option");
    expect(names.insert(host.name).second, "each host is listed once");
  }
  expect(run::total_slots(run::place_ranks(*hosts, ranks)) == ranks, "every rank is placed");
}

}  // namespace

void fuzz(ConstBytes input) {
  const std::string_view text = as_text(input);
  const int ranks = 1 + static_cast<int>(text.size() * 37 % 1000);
  check_hosts(run::parse_host_file(text), ranks);
  check_hosts(run::parse_host_list(text), ranks);
  if (const std::size_t cut = text.find('\n'); cut != std::string_view::npos) {
    check_hosts(run::parse_slurm_allocation(text.substr(0, cut), text.substr(cut + 1)), ranks);
  }
}

}  // namespace plumb::core
