#pragma once

#include <array>

namespace plumb::core {

// Set by a rank that has connected, for the processes that it starts: see launcher.cpp.
inline constexpr const char* kJoinedVariable = "PLUMB_INTERNAL_JOINED";

// What launchers set to give a process its place in a job.
inline constexpr std::array kPlaceVariables{
    "PMI_FD", "PMI_RANK",       "PMI_SIZE",  "PMI_PORT",
    "PMI_ID", "PMIX_NAMESPACE", "PMIX_RANK", "OMPI_COMM_WORLD_SIZE"};

}  // namespace plumb::core
