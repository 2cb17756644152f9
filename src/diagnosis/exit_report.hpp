#pragma once

#include "team/team.hpp"

namespace plumb::core {

// Starts the tools that the settings ask for, under this rank's number: waits are watched from now
// on, and as the process ends it writes the statistics line, the audit, and a profile that the job
// has not gathered. Only the first call counts.
void report_at_exit(int rank);

// The last collective call of a native job: a barrier. If any rank profiles, rank 0 reports.
Status end_job(Team& world);

}  // namespace plumb::core
