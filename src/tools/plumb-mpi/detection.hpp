#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string_view>

// The signs of which MPI a program uses, from the surest to the weakest.

namespace plumb::tools {

inline constexpr std::string_view kOpenMpi = "openmpi";
inline constexpr std::string_view kMpich = "mpich";

std::optional<std::string_view> host_among(std::span<const std::filesystem::path> libraries);

// For scripts and interpreters, which load their MPI later.
std::optional<std::string_view> host_of_launcher();

// For the same without a launcher: the MPI whose mpiexec comes first in PATH.
std::optional<std::string_view> host_in_path();

}  // namespace plumb::tools
