#pragma once

#include <string>
#include <vector>

#include "diagnosis/profile/profile.hpp"

namespace plumb::core {

// The rows of the call sites that took longest, under their windows' titles.
std::vector<std::string> table_lines(const Profile& profile);

// "12 ns", "3.4 us", "56 ms" or "7.8 s".
std::string duration_text(std::uint64_t nanoseconds);

// "1 call" or "2 calls".
std::string count_text(std::uint64_t count, std::string_view noun);

}  // namespace plumb::core
