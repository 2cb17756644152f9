#include "diagnosis/profile/table.hpp"

#include <algorithm>
#include <map>

namespace plumb::core {
namespace {

constexpr std::size_t kMostRows = 40;

struct TableRow {
  const std::string* title;
  const SiteKey* key;
  const SiteTally* tally;
};

std::string row_text(const SiteTally& tally, std::string_view route, std::string_view site) {
  return fmt::format("  {:>10} {:>12} {:>8} {:>8}  {:<12}  {}", tally[Measure::calls],
                     tally[Measure::bytes], duration_text(tally[Measure::time_ns]),
                     duration_text(tally[Measure::waiting_ns]), route.empty() ? "-" : route, site);
}

std::string heading_text(const std::string& title, const WindowProfile& window) {
  const SiteTally total = window.total();
  std::string text = fmt::format("  {}", title);
  if (window.windows > 1) text += fmt::format(" ({} windows)", window.windows);
  text += fmt::format(": {}, {}, {}", count_text(total[Measure::calls], "call"),
                      count_text(total[Measure::bytes], "byte"),
                      duration_text(total[Measure::time_ns]));
  if (window.moved_ranges > 0) text += "; its own memory was moved, so that peers map it";
  if (!window.why_not_moved.empty()) {
    text += fmt::format("; the memory from {} was not moved: {}", window.private_memory_at,
                        window.why_not_moved);
  }
  return text;
}

}  // namespace

std::vector<std::string> table_lines(const Profile& profile) {
  std::multimap<std::uint64_t, TableRow, std::greater<>> by_time;
  for (const auto& [title, window] : profile.windows) {
    for (const auto& [key, site] : window.sites) {
      by_time.emplace(site.tally[Measure::time_ns], TableRow{&title, &key, &site.tally});
    }
  }
  std::vector<std::pair<const std::string*, std::vector<std::string>>> windows;
  std::size_t rows = 0;
  SiteTally rest;
  for (const auto& [time, row] : by_time) {
    if (++rows > kMostRows) {
      rest += *row.tally;
      continue;
    }
    const std::string* title = row.title;
    auto window = std::ranges::find_if(windows, [&](auto& each) { return each.first == title; });
    if (window == windows.end()) window = windows.insert(window, {title, {}});
    window->second.push_back(
        row_text(*row.tally, row.key->route, row.key->call + " at " + row.key->place));
  }

  if (windows.empty()) return {};
  std::vector<std::string> lines{fmt::format("  {:>10} {:>12} {:>8} {:>8}  {:<12}  {}", "calls",
                                             "bytes", "time", "waiting", "route", "call site")};
  for (const auto& [title, texts] : windows) {
    lines.push_back(heading_text(*title, profile.windows.at(*title)));
    lines.insert(lines.end(), texts.begin(), texts.end());
  }
  if (rows > kMostRows) {
    lines.push_back(
        row_text(rest, "", count_text(rows - kMostRows, "more site") + ", in all windows"));
  }
  return lines;
}

std::string duration_text(std::uint64_t nanoseconds) {
  if (nanoseconds < 1000) return nanoseconds == 0 ? "0" : fmt::format("{} ns", nanoseconds);
  auto amount = static_cast<double>(nanoseconds) / 1000;
  std::string_view unit = "us";
  for (const std::string_view larger : {"ms", "s"}) {
    if (amount < 1000) break;
    amount /= 1000;
    unit = larger;
  }
  return fmt::format("{:.{}f} {}", amount, amount < 10 ? 1 : 0, unit);
}

std::string count_text(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace plumb::core
