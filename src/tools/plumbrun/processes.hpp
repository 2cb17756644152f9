#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include <csignal>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/descriptor.hpp"
#include "tools/plumbrun/binding.hpp"

namespace plumb::run {

// How many processors this process may run on.
int usable_processors();

// Replaces this process by `command`. Returns errno if it cannot.
int execute(const std::vector<std::string>& command);

// Why `program` did not start.
struct StartFailure {
  int error = 0;
  bool in_exec = true;  // Otherwise while preparing the process.

  std::string describe(std::string_view program) const;
  int exit_status() const;
};

// plumbrun's ends of one rank's channels.
struct RankChannels {
  core::Descriptor pmi;
  core::Descriptor output;
  core::Descriptor errors;
};

struct RankExit {
  int rank = 0;
  int wait_status = 0;
};

// The ranks and all that they start. They form one process group, led by a keeper: a process that
// waits for plumbrun to end, by whatever cause, and then kills the group.
class Processes {
 public:
  // `rank_signals` is the mask that the ranks start with.
  Processes(std::vector<std::string> command, int size, const sigset_t& rank_signals);
  Processes(const Processes&) = delete;
  Processes& operator=(const Processes&) = delete;
  ~Processes() { kill_and_reap(); }

  // Call before start(), and both before plumbrun has a second thread.
  core::Status prepare();
  core::Result<RankChannels> start(int rank, const Processors& processors);
  // Waits until each rank has become the program, or one has failed to.
  std::optional<StartFailure> await_starts();

  void signal(int number) const;
  std::optional<RankExit> reap_one();
  bool any_rank_runs() const { return !ranks_.empty(); }
  void kill_and_reap();

 private:
  core::Status raise_descriptor_limit();
  core::Status start_keeper();
  bool prepare_rank(int rank, const RankChannels& ends, const Processors& processors) const;

  std::vector<std::string> command_;
  int size_;
  sigset_t rank_signals_;
  rlimit rank_descriptors_{};
  pid_t launcher_;
  pid_t keeper_ = 0;  // Also the group's id, which is not reused while the group has a member.
  core::Descriptor lifeline_;
  core::Descriptor failures_in_;
  core::Descriptor failures_out_;
  std::map<pid_t, int> ranks_;  // Those not yet reaped.
};

}  // namespace plumb::run
