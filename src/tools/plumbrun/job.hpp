#pragma once

#include "tools/plumbrun/options.hpp"

namespace plumb::run {

// Runs `ranks` copies of the command on this host, and returns plumbrun's exit status once none of
// their processes is left. A job that died of an interrupt takes plumbrun with it.
int run_job(const Options& options, int ranks);

}  // namespace plumb::run
