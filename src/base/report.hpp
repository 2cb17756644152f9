#pragma once

#include <string_view>

namespace plumb::core {

// Writes `line` and a newline to standard error in one write, so that ranks' lines do not mix.
void report_line(std::string_view line);

// Reports "plumb: warning: text", once per process for each distinct text.
void warn_once(std::string_view text);

}  // namespace plumb::core
