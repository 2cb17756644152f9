#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>

#include "base/text.hpp"

namespace plumb::core {

// What a report calls a window: by its name, or else by the place that made it.
inline std::string window_title(std::string_view name, std::string_view made_at) {
  return name.empty() ? fmt::format("window made at {}", made_at) : "window " + in_quotes(name);
}

}  // namespace plumb::core
