#pragma once

#include <string>
#include <vector>

#include "diagnosis/profile/profile.hpp"

namespace plumb::core {

// Each names a line and a change. Those about the most time come first.
std::vector<std::string> advice_lines(const Profile& profile);

}  // namespace plumb::core
