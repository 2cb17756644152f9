#include "diagnosis/profile/publish.hpp"

#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

#include "base/report.hpp"
#include "base/text.hpp"
#include "diagnosis/profile/advice.hpp"
#include "diagnosis/profile/picture.hpp"
#include "diagnosis/profile/table.hpp"
#include "diagnosis/profile/trace.hpp"

namespace plumb::core {
namespace {

// Returns the report's line about it.
std::string write_profile_file(const Profile& profile, std::string_view what,
                               const std::string& path, void (*write)(const Profile&, std::FILE*)) {
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "we"), std::fclose);
  if (file != nullptr) {
    write(profile, file.get());
    if (std::ferror(file.get()) == 0 && std::fclose(file.release()) == 0) {
      return fmt::format("  the {} is in {}", what, in_quotes(path));
    }
  }
  return fmt::format("  the {} could not be written to {}: {}; name another file", what,
                     in_quotes(path), std::generic_category().message(errno));
}

std::string profile_headline(const Profile& profile, std::optional<int> lone_rank) {
  const std::string who =
      lone_rank ? fmt::format("rank {} alone", *lone_rank) : count_text(profile.ranks, "rank");
  SiteTally total;
  for (const auto& [title, window] : profile.windows) total += window.total();
  if (total[Measure::calls] == 0)
    return fmt::format("plumb profile: {} used no window of plumb's", who);
  return fmt::format("plumb profile: {} spent {} in {} on windows, {} of it waiting", who,
                     duration_text(total[Measure::time_ns]),
                     count_text(total[Measure::calls], "call"),
                     duration_text(total[Measure::waiting_ns]));
}

}  // namespace

void publish(const Profile& profile, std::optional<int> lone_rank) {
  std::string report = profile_headline(profile, lone_rank);
  const auto add = [&report](std::string_view line) { report.append("\n").append(line); };
  for (const std::string& line : table_lines(profile)) add(line);
  for (const std::string& line : advice_lines(profile)) add(line);
  const std::string suffix = lone_rank ? fmt::format(".{}", *lone_rank) : "";
  if (!profile.trace_file.empty()) {
    add(write_profile_file(profile, "trace", profile.trace_file + suffix, write_trace));
    if (profile.untraced_calls > 0) {
      add(fmt::format("  it has no room for the briefest {}",
                      count_text(profile.untraced_calls, "call")));
    }
  }
  if (!profile.picture_file.empty()) {
    add(write_profile_file(profile, "picture", profile.picture_file + suffix, write_picture));
  }
  report_line(report);
}

}  // namespace plumb::core
