#pragma once

#include <optional>

#include "diagnosis/symbols/debug_info.hpp"

namespace plumb::core {

// The line that this thread's Python code is at, outside mpi4py's own modules. Takes the
// interpreter's lock for the moment, since mpi4py releases it around its calls.
std::optional<SourceLine> current_python_line();

}  // namespace plumb::core
