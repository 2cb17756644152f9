#pragma once

#include <cstdio>

#include "diagnosis/profile/profile.hpp"

namespace plumb::core {

// Who talks to whom, in SVG: a row for each origin and a column for each target, darker for more
// bytes. In a large job, neighbouring ranks share a cell. Errors stay with `file`.
void write_picture(const Profile& profile, std::FILE* file);

}  // namespace plumb::core
