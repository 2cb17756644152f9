#pragma once

#include <sys/types.h>

namespace plumb::core {

// Whether the process has ended and waits to be reaped.
bool is_zombie(pid_t pid);

}  // namespace plumb::core
