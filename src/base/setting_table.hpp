#pragma once

#include <span>
#include <string>
#include <string_view>

#include "base/settings.hpp"

// The one table behind parsing, window info, plumb-info and docs/settings.md.

namespace plumb::core {

// What the table's rows read and write. A row that has an info key keeps its value in `window`.
struct Configuration {
  Settings process;
  Hints window;
};

// How one field of a Configuration is typed.
struct Syntax {
  // Returns false, and changes nothing, if `text` is not allowed.
  bool (*parse)(std::string_view text, Configuration& into);
  // The value in a form that parse() takes.
  std::string (*show)(const Configuration& from);
  std::string_view allowed;
};

struct Setting {
  std::string_view key{};           // Of an info object; may be empty.
  std::string_view variable{};      // Of the environment; may be empty.
  std::string_view default_text{};  // Parsed like a user's text, so that the help cannot drift.
  std::string_view meaning{};
  Syntax syntax{};
  bool live = false;      // Can change after the window was made.
  bool advisory = false;  // One of the standard's hints: a bad value is skipped with a warning.
};

std::span<const Setting> setting_table();

// The value of a row's variable; empty if it is unset or blank.
std::string_view variable_text(const Setting& setting);

Configuration default_configuration();

// The defaults with the variables over them. Unlike settings(), it reads them anew.
Result<Configuration> read_environment();

// Applies the text given for `name`, which is the row's key or its variable.
Status apply_setting(const Setting& setting, std::string_view name, std::string_view text,
                     Configuration& into);

}  // namespace plumb::core
