#pragma once

#include <functional>
#include <thread>

#include "base/status.hpp"

namespace plumb::core {

// A thread in which the program's signals never land. `name` has at most 15 characters.
Result<std::thread> start_thread(const char* name, std::function<void()> body);

}  // namespace plumb::core
