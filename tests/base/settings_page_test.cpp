#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>
#include <sstream>

#include "base/setting_table.hpp"

namespace plumb::core {
namespace {

std::string as_code(std::string_view text) { return text.empty() ? "" : fmt::format("`{}`", text); }

std::string settings_as_markdown() {
  std::string text =
      "| Variable | Info key | Default | Meaning | Values |\n|---|---|---|---|---|\n";
  std::string hints = "| Standard hint | Default | Meaning | Values |\n|---|---|---|---|\n";
  for (const Setting& setting : setting_table()) {
    const std::string cells = fmt::format(
        "| {}{} | {} | {} | {} |\n", as_code(setting.key), setting.live ? " (live)" : "",
        as_code(setting.default_text), setting.meaning, setting.syntax.allowed);
    if (setting.advisory) {
      hints += cells;
    } else {
      text += fmt::format("| {} {}", as_code(setting.variable), cells);
    }
  }
  return text + "\n" + hints;
}

TEST(SettingsPage, HasTheCurrentTable) {
  constexpr std::string_view kStart = "<!-- Generated from the table of settings. -->\n";
  constexpr std::string_view kEnd = "<!-- End of the generated part. -->\n";
  const std::string page =
      (std::ostringstream() << std::ifstream(PLUMB_SETTINGS_PAGE).rdbuf()).str();
  const std::size_t start = page.find(kStart);
  const std::size_t end = page.find(kEnd, start);
  ASSERT_NE(end, std::string::npos);
  const std::string current = page.substr(0, start + kStart.size()) + "\n" +
                              settings_as_markdown() + "\n" + page.substr(end);
  if (std::getenv("PLUMB_TEST_UPDATE") != nullptr) {
    ASSERT_TRUE(std::ofstream(PLUMB_SETTINGS_PAGE) << current);
  } else {
    EXPECT_EQ(page, current) << "to rewrite the page, run this test with PLUMB_TEST_UPDATE=1";
  }
}

}  // namespace
}  // namespace plumb::core
