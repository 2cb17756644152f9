#include "diagnosis/profile/table.hpp"

#include <algorithm>
#include <set>
#include <span>

namespace plumb::core {
namespace {

constexpr std::size_t kMostRows = 40;

// One call site of one window.
struct TableRow {
  const std::string* title = nullptr;
  std::string site;
  std::string routes;
  SiteTally tally;
};

// The longest first.
std::vector<TableRow> table_rows(const Profile& profile) {
  std::vector<TableRow> rows;
  for (const auto& [title, window] : profile.windows) {
    // The routes of a site are neighbours in the map.
    for (const auto& [key, site] : window.sites) {
      std::string text = key.call + " at " + key.place;
      if (rows.empty() || rows.back().title != &title || rows.back().site != text) {
        rows.push_back({&title, std::move(text), "", {}});
      }
      TableRow& row = rows.back();
      row.routes.append(row.routes.empty() ? "" : ", ").append(key.route);
      row.tally += site.tally;
    }
  }
  std::ranges::stable_sort(rows, std::greater(),
                           [](const TableRow& row) { return row.tally[Measure::time_ns]; });
  return rows;
}

std::string row_text(const TableRow& row, std::size_t route_width) {
  return fmt::format("  {:>10} {:>12} {:>8} {:>8}  {:<{}}  {}", row.tally[Measure::calls],
                     row.tally[Measure::bytes], duration_text(row.tally[Measure::time_ns]),
                     duration_text(row.tally[Measure::waiting_ns]),
                     row.routes.empty() ? "-" : row.routes, route_width, row.site);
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
  const std::vector<TableRow> rows = table_rows(profile);
  if (rows.empty()) return {};
  const std::span shown = std::span(rows).first(std::min(rows.size(), kMostRows));
  std::size_t width = std::string_view("route").size();
  for (const TableRow& row : shown) width = std::max(width, row.routes.size());

  std::vector<std::string> lines{fmt::format("  {:>10} {:>12} {:>8} {:>8}  {:<{}}  {}", "calls",
                                             "bytes", "time", "waiting", "route", width,
                                             "call site")};
  std::set<const std::string*> listed;
  for (const TableRow& first : shown) {
    if (!listed.insert(first.title).second) continue;
    lines.push_back(heading_text(*first.title, profile.windows.at(*first.title)));
    for (const TableRow& row : shown) {
      if (row.title == first.title) lines.push_back(row_text(row, width));
    }
  }
  if (const std::span hidden = std::span(rows).subspan(shown.size()); !hidden.empty()) {
    TableRow rest{nullptr, count_text(hidden.size(), "more site") + ", in all windows", "", {}};
    for (const TableRow& row : hidden) rest.tally += row.tally;
    lines.push_back(row_text(rest, width));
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
