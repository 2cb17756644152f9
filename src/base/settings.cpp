#include "base/settings.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "base/report.hpp"
#include "base/setting_table.hpp"
#include "base/text.hpp"

namespace plumb::core {
namespace {

using NameColumn = std::string_view Setting::*;

// Variables that are no settings and no mistakes: those that plumb's tools and tests pass among
// themselves, and those by which CMake and environment modules name an installation.
constexpr std::array<std::string_view, 5> kReservedPrefixes{
    "PLUMB_INTERNAL_", "PLUMB_TEST_", "PLUMB_ROOT=", "PLUMB_DIR=", "PLUMB_HOME="};

const Setting* setting_named(NameColumn column, std::string_view name) {
  for (const Setting& setting : setting_table()) {
    if (!(setting.*column).empty() && same_word(setting.*column, name)) return &setting;
  }
  return nullptr;
}

void warn_of_unknown(std::string_view kind, NameColumn column, std::string_view name) {
  std::vector<std::string_view> names;
  for (const Setting& setting : setting_table()) {
    if (!(setting.*column).empty()) names.push_back(setting.*column);
  }
  // A key that is spelt like a variable means that variable's row, however far its key is.
  const Setting* alike = setting_named(&Setting::variable, name);
  const std::string_view nearest =
      alike != nullptr && !(alike->*column).empty() ? alike->*column : nearest_name(name, names);
  warn_once(
      fmt::format("ignoring the unknown {} {}; did you mean {}?", kind, in_quotes(name), nearest));
}

// Ranks share their variables, so one of them speaks for the job.
bool speaks_for_job() {
  for (const char* variable : {"PMI_RANK", "PMIX_RANK"}) {
    if (const char* rank = std::getenv(variable)) return std::string_view(rank) == "0";
  }
  return true;
}

void warn_of_unknown_variables() {
  for (char** next = environ; next != nullptr && *next != nullptr; ++next) {
    const std::string_view entry = *next;
    if (std::any_of(kReservedPrefixes.begin(), kReservedPrefixes.end(),
                    [&](std::string_view prefix) { return entry.starts_with(prefix); })) {
      continue;
    }
    const std::string_view name = entry.substr(0, entry.find('='));
    const Setting* alike = setting_named(&Setting::variable, name);
    if (alike != nullptr ? alike->variable != name : name.starts_with("PLUMB_")) {
      warn_of_unknown("variable", &Setting::variable, name);
    }
  }
}

// Never destroyed: a program may call plumb from its exit handlers.
const Result<Configuration>& process_configuration() {
  static const auto& configuration = *new Result<Configuration>(read_environment());
  return configuration;
}

enum class Moment : std::uint8_t { creation, later };

Result<Hints> with_info(const Hints& start, const InfoEntries& info, Moment moment) {
  Configuration result{.process{}, .window = start};
  Configuration discarded;
  for (const auto& [key, text] : info) {
    const Setting* setting = setting_named(&Setting::key, key);
    if (setting == nullptr) {
      if (same_word(trimmed(key).substr(0, 6), "plumb_")) {
        warn_of_unknown("info key", &Setting::key, key);
      }
      continue;
    }
    const bool applies = moment == Moment::creation || setting->live;
    const Status applied =
        apply_setting(*setting, setting->key, text, applies ? result : discarded);
    if (applied.ok()) continue;
    if (!setting->advisory) return applied;
    warn_once(applied.within("ignoring a hint").message());
  }
  return std::move(result.window);
}

}  // namespace

Alignment default_alignment() {
  static const Alignment alignment = [] {
    const long line = std::max(::sysconf(_SC_LEVEL1_DCACHE_LINESIZE), 0L);  // 0 or -1 if unknown.
    return std::max(kLineAlignment, Alignment::from(line).value_or(kLineAlignment));
  }();
  return alignment;
}

std::string_view variable_text(const Setting& setting) {
  const char* text = std::getenv(std::string(setting.variable).c_str());
  return text != nullptr ? trimmed(text) : std::string_view();
}

Status apply_setting(const Setting& setting, std::string_view name, std::string_view text,
                     Configuration& into) {
  if (setting.syntax.parse(text, into)) return {};
  return fail(Code::setting, "{}={} is not allowed; use {}", name, in_quotes(text),
              setting.syntax.allowed);
}

Configuration default_configuration() {
  Configuration defaults;
  for (const Setting& setting : setting_table()) {
    setting.syntax.parse(setting.default_text, defaults);
  }
  return defaults;
}

Result<Configuration> read_environment() {
  if (speaks_for_job()) warn_of_unknown_variables();
  Configuration result = default_configuration();
  for (const Setting& setting : setting_table()) {
    const std::string_view text = variable_text(setting);
    if (!text.empty()) PLUMB_TRY(apply_setting(setting, setting.variable, text, result));
  }
  result.process.alignment = result.window.alignment;
  result.process.misaligned_atomics = result.window.misaligned_atomics;
  Settings& process = result.process;
  process.check |= process.check_fails || !process.check_json.empty();
  process.profile |= !process.profile_trace.empty() || !process.profile_picture.empty();
  return result;
}

const Result<Settings>& settings() {
  static const auto& process = *new Result<Settings>([]() -> Result<Settings> {
    PLUMB_TRY(process_configuration());
    return process_configuration()->process;
  }());
  return process;
}

Result<Hints> parse_hints(const InfoEntries& info) {
  const Result<Configuration>& inherited = process_configuration();
  PLUMB_TRY(inherited);
  return with_info(inherited->window, info, Moment::creation);
}

Result<Hints> update_hints(const Hints& current, const InfoEntries& info) {
  return with_info(current, info, Moment::later);
}

Serve serve_setting(const InfoEntries& info) {
  static const Setting& setting = *setting_named(&Setting::key, "plumb_serve");
  const auto parse = [](std::string_view text) {
    Configuration parsed;
    setting.syntax.parse(text, parsed);
    return parsed.window.serve;
  };
  static const Serve inherited = parse(variable_text(setting));
  Serve serve = inherited;
  for (const auto& [key, text] : info) {
    if (same_word(key, setting.key)) serve = parse(text);
  }
  return serve;
}

InfoEntries describe(const Hints& hints) {
  Configuration values{.process{}, .window = hints};
  if (hints.serve == Serve::automatic) values.window.serve = Serve::always;
  InfoEntries entries;
  for (const Setting& setting : setting_table()) {
    if (!setting.key.empty()) entries.emplace_back(setting.key, setting.syntax.show(values));
  }
  return entries;
}

}  // namespace plumb::core
