// For a build without libdw's headers.

#include "diagnosis/symbols/debug_info.hpp"

namespace plumb::core {

DebugInfo read_debug_info(const std::string& /*module*/, std::uintptr_t /*address*/) { return {}; }

}  // namespace plumb::core
