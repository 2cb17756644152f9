#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tools/plumbrun/hosts.hpp"
#include "tools/plumbrun/options.hpp"

// plumbrun starts no process on another host itself: it hands the job to the site's launcher.

namespace plumb::run {

using Words = std::vector<std::string>;

enum class Dialect : std::uint8_t { srun, hydra, open_mpi };

struct RemoteLaunch {
  std::string launcher;
  Dialect dialect = Dialect::hydra;
  Hosts placement;
  bool fills_allocation = false;  // The placement is the one that srun makes unasked.
  bool oversubscribed = false;
  Words variables;  // The names of those that must reach the ranks.
};

// The command line that runs the job. It has the names of the variables but not their values,
// which other users could read there.
Words launcher_command(const RemoteLaunch& handover, const Options& options);

// `words` as one line that a POSIX shell splits into the same words.
std::string shell_line(const Words& words);

}  // namespace plumb::run
