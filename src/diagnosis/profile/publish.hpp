#pragma once

#include <optional>

#include "diagnosis/profile/profile.hpp"

namespace plumb::core {

// Writes the files that are wanted, and the report to standard error. A rank that speaks only for
// itself, since the job could not gather, passes its number, which its files' names then end with.
void publish(const Profile& profile, std::optional<int> lone_rank = std::nullopt);

}  // namespace plumb::core
