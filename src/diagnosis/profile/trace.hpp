#pragma once

#include <cstdio>

#include "diagnosis/profile/profile.hpp"

namespace plumb::core {

// In the JSON of the Trace Event Format, which Perfetto opens: a process for each rank, a track for
// each thread and a slice for each call. Errors stay with `file`.
void write_trace(const Profile& profile, std::FILE* file);

}  // namespace plumb::core
