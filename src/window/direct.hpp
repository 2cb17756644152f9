#pragma once

#include "window/access.hpp"
#include "window/updater.hpp"

// Operations on a window that this process can address. They are complete on return.

namespace plumb::core {

void copy_directly(const Access& access, std::byte* window_base);

// `updater` is for the access's element and operation. False as in Updater.
[[nodiscard]] bool update_directly(const Access& access, Updater& updater);

}  // namespace plumb::core
