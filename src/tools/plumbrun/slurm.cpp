#include "tools/plumbrun/slurm.hpp"

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "bootstrap/pmi_line.hpp"
#include "tools/plumbrun/options.hpp"

namespace plumb::run {
namespace {

using Names = std::vector<std::string>;

// Appends to `names` each of `stems` followed by each number of "01-03,7".
bool expand_ranges(const Names& stems, std::string_view ranges, Names& names) {
  for (const std::string& stem : stems) {
    for (const std::string_view range : core::list_items(ranges)) {
      const std::string_view low = range.substr(0, range.find('-'));
      const auto first = core::parse_decimal(low);
      const auto last = low == range ? first : core::parse_decimal(range.substr(low.size() + 1));
      if (!first || !last || *last < *first || stem.size() + low.size() > kMaxHostName) {
        return false;
      }
      if (names.size() + static_cast<std::size_t>(*last - *first) >= kMaxSlurmNodes) return false;
      for (std::int64_t number = *first; number <= *last; ++number) {
        names.push_back(fmt::format("{}{:0{}}", stem, number, low.size()));
      }
    }
  }
  return !names.empty();
}

std::optional<Names> expand_node_list(std::string_view rest) {
  Names nodes;
  Names stems{""};  // What the current entry has expanded to so far.
  while (true) {
    const std::string_view plain = rest.substr(0, rest.find_first_of(",["));
    rest.remove_prefix(plain.size());
    if (stems.front().size() + plain.size() > kMaxHostName) return std::nullopt;
    for (std::string& stem : stems) stem += plain;
    if (rest.starts_with('[')) {
      const std::size_t end = rest.find(']');
      Names longer;
      if (end == std::string_view::npos || !expand_ranges(stems, rest.substr(1, end - 1), longer)) {
        return std::nullopt;
      }
      stems = std::move(longer);
      rest.remove_prefix(end + 1);
      continue;
    }
    if (stems.front().empty() || nodes.size() + stems.size() > kMaxSlurmNodes) return std::nullopt;
    nodes.insert(nodes.end(), stems.begin(), stems.end());
    if (rest.empty()) return nodes;
    rest.remove_prefix(1);
    stems = {""};
  }
}

std::optional<std::vector<int>> expand_task_counts(std::string_view text) {
  std::vector<int> counts;
  std::int64_t total = 0;
  for (const std::string_view item : core::list_items(text)) {
    const std::string_view count = item.substr(0, item.find("(x"));
    std::string_view times = "1";
    if (count != item) {
      if (!item.ends_with(')')) return std::nullopt;
      times = item.substr(count.size() + 2, item.size() - count.size() - 3);
    }
    const int tasks = core::parse_decimal(count).value_or(0);
    const int nodes = core::parse_decimal(times).value_or(0);
    if (tasks < 1 || nodes < 1) return std::nullopt;
    total += std::int64_t{tasks} * nodes;
    if (total > kMaxRanks) return std::nullopt;
    counts.insert(counts.end(), static_cast<std::size_t>(nodes), tasks);
  }
  return counts;
}

bool are_distinct_hosts(const Names& names) {
  return std::all_of(names.begin(), names.end(), is_host_name) &&
         std::set<std::string_view>(names.begin(), names.end()).size() == names.size();
}

}  // namespace

core::Result<Hosts> parse_slurm_allocation(std::string_view node_list,
                                           std::string_view tasks_per_node) {
  auto nodes = expand_node_list(node_list);
  const auto counts = expand_task_counts(tasks_per_node);
  if (!nodes || !counts || nodes->size() != counts->size() || !are_distinct_hosts(*nodes)) {
    return core::fail(core::Code::setting,
                      "cannot read the allocation from SLURM_JOB_NODELIST {} and "
                      "SLURM_TASKS_PER_NODE {}; name the hosts with --host",
                      core::in_quotes(node_list), core::in_quotes(tasks_per_node));
  }
  Hosts hosts;
  for (std::size_t i = 0; i < nodes->size(); ++i) {
    hosts.push_back({std::move((*nodes)[i]), (*counts)[i]});
  }
  return hosts;
}

}  // namespace plumb::run
