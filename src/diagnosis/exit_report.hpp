#pragma once

namespace plumb::core {

// Arranges for the statistics line and the audit report to be written, under this rank's number,
// when the process ends, if the settings ask for them. Only the first call counts.
void report_at_exit(int rank);

}  // namespace plumb::core
