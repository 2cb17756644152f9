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

// Whether the launcher has made this process rank 0, or there is none.
bool is_first_rank();

// The paths of all shared libraries that `loader` would load for the program, in their order. Empty
// if it cannot load them all.
std::vector<std::filesystem::path> libraries_of(const std::filesystem::path& program,
                                                const std::string& loader);

}  // namespace plumb::tools
