#pragma once

#include <filesystem>
#include <string_view>

#include "base/status.hpp"

namespace plumb::tools {

// Where the adapter for `host` is, or would be: relative to this program, so a prefix can move.
std::filesystem::path adapter_path(std::string_view host);

// The same, if it is there.
core::Result<std::filesystem::path> installed_adapter(std::string_view host);

// Sets the variables that make the loader load `adapter`.
core::Status preload(const std::filesystem::path& adapter);

}  // namespace plumb::tools
