#pragma once

#include <vector>

#include "window/target/served_window.hpp"

namespace plumb::core {

// The members of the block that hold the lock of `rank`, without those that are only trying to.
std::vector<int> holders_in_block(const NodeBlock& block, int rank);

// All the ranks that hold the window's lock, also by message. Under the engine's lock.
std::vector<int> holders_of(const ServedWindow& window);

}  // namespace plumb::core
