#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace plumb::tools {

// Empty if the variable is not set.
std::string_view environment_variable(const char* name);

// The file that a shell would run for `name`.
std::optional<std::filesystem::path> find_executable(std::string_view name);

// Whether the file is machine code rather than a script.
bool is_compiled(const std::filesystem::path& program);

// The paths of all shared libraries that a compiled program loads at its start, as ldd lists them.
// Empty for a static program, and nothing if ldd cannot be run.
std::optional<std::vector<std::filesystem::path>> libraries_of(
    const std::filesystem::path& program);

}  // namespace plumb::tools
