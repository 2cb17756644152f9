#pragma once

#include "team/team.hpp"

namespace plumb::core {

// Arranges for the statistics line and the audit report to be written, under this rank's number,
// when the process ends, if the settings ask for them. Only the first call counts.
void report_at_exit(int rank);

// The last collective call of a native job. It is a barrier.
Status end_job(Team& world);

}  // namespace plumb::core
