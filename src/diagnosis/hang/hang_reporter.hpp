#pragma once

#include "engine/wait_watch.hpp"
#include "window/access/observer.hpp"

// PLUMB_HANG_REPORT. The waits find out for themselves that they are overdue, and what for; this
// adds the call, its place and the window.

namespace plumb::core {

// The observer of a new window, by which a report knows it.
std::unique_ptr<Observer> make_hang_reporter(const Team& team);

// Writes the line about the call that this thread is in. `rank` is the process's in the job.
void report_overdue(int rank, const OverdueWait& wait);

// For a front door that waits by testing requests: what this thread's last test found pending.
OverdueWait overdue_request(Clock::duration waited);

}  // namespace plumb::core
