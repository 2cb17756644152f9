#pragma once

#include <array>
#include <filesystem>
#include <optional>
#include <string_view>

#include "tools/plumb-mpi/elf_file.hpp"

// The signs of which ABI a program's MPI has, from the surest to the weakest.

namespace plumb::tools {

inline constexpr std::string_view kOpenMpi = "openmpi";
inline constexpr std::string_view kMpich = "mpich";
inline constexpr std::string_view kAbi = "abi";  // The standard ABI of MPI 5.
inline constexpr std::array kHosts{kOpenMpi, kMpich, kAbi};

// For an MPI's C library, by the name that the program links and the MPI symbols that it exports.
std::optional<std::string_view> host_of_library(const std::filesystem::path& library,
                                                const SymbolSet& exports);

// For scripts and interpreters, which load their MPI later.
std::optional<std::string_view> host_of_launcher();

// For the same without a launcher: the MPI whose mpiexec comes first in PATH.
std::optional<std::string_view> host_in_path();

}  // namespace plumb::tools
