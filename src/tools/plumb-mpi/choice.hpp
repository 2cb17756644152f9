#pragma once

#include <filesystem>
#include <string_view>

#include "base/status.hpp"

namespace plumb::tools {

// The adapter to preload into `program`, or why none can serve it. `named` is the host that the
// user gave, or is empty.
core::Result<std::filesystem::path> choose_adapter(const std::filesystem::path& program,
                                                   std::string_view named);

}  // namespace plumb::tools
