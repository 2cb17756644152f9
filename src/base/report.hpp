#pragma once

#include <string_view>

namespace plumb::core {

// Writes `line` and a newline to standard error in one write, so that ranks' lines do not mix.
void report_line(std::string_view line);

// Reports "plumb: warning: text", once per process for each distinct text.
void warn_once(std::string_view text);

// Waits, for a second at most, until what was written to the pipe `fd` has been read. Hydra drops
// the output that it has not read when a rank aborts the job.
void await_reader(int fd);

}  // namespace plumb::core
