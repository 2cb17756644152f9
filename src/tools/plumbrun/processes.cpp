#include "tools/plumbrun/processes.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <system_error>

#include "base/text.hpp"
#include "bootstrap/launcher_variables.hpp"

namespace plumb::run {
namespace {

using core::Descriptor;

// Room for 8192 processors, the most that Linux can be built for.
using ProcessorMask = std::array<cpu_set_t, 8>;

constexpr rlim_t kDescriptorsPerRank = 3;
constexpr rlim_t kOwnDescriptors = 16;

core::Status open_pipe(Descriptor& reading, Descriptor& writing) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) return core::system_failure("pipe");
  reading = Descriptor(ends[0]);
  writing = Descriptor(ends[1]);
  return {};
}

core::Status open_socket_pair(Descriptor& one, Descriptor& other) {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return core::system_failure("socketpair");
  }
  one = Descriptor(ends[0]);
  other = Descriptor(ends[1]);
  return {};
}

core::Result<pid_t> fork_process() {
  const pid_t child = ::fork();
  if (child >= 0) return child;
  if (errno != EAGAIN) return core::system_failure("fork");
  return core::fail(core::Code::limit, "too many processes; start fewer or raise `ulimit -u`");
}

bool bind_to_processors(const Processors& processors) {
  if (processors.empty()) return true;
  ProcessorMask mask{};
  for (const unsigned id : processors) CPU_SET_S(id, sizeof mask, mask.data());
  return ::sched_setaffinity(0, sizeof mask, mask.data()) == 0;
}

// The job's group is never in the terminal's foreground, and reading there would stop it. A process
// that has given the terminal up can read it freely.
void leave_terminal() {
  if (::tcgetpgrp(STDIN_FILENO) == ::getpgrp()) ::ioctl(STDIN_FILENO, TIOCNOTTY);
}

bool read_nothing() {
  const Descriptor nothing(::open("/dev/null", O_RDONLY | O_CLOEXEC));
  return nothing && ::dup2(nothing.get(), STDIN_FILENO) >= 0;
}

bool set_number(const char* name, int value) {
  return ::setenv(name, std::to_string(value).c_str(), 1) == 0;
}

}  // namespace

int usable_processors() {
  ProcessorMask mask{};
  if (::sched_getaffinity(0, sizeof mask, mask.data()) != 0) return 1;
  return CPU_COUNT_S(sizeof mask, mask.data());
}

int execute(const std::vector<std::string>& command) {
  std::vector<std::string> words = command;
  std::vector<char*> pointers(words.size() + 1);
  std::transform(words.begin(), words.end(), pointers.begin(),
                 [](std::string& word) { return word.data(); });
  ::execvp(words.front().c_str(), pointers.data());
  return errno;
}

std::string StartFailure::describe(std::string_view program) const {
  const std::string name(program);
  const bool is_here = in_exec && error == ENOENT && name.find('/') == std::string::npos &&
                       ::access(name.c_str(), X_OK) == 0;
  return fmt::format("cannot {} {}: {}{}", in_exec ? "run" : "prepare a process for",
                     core::in_quotes(program), std::generic_category().message(error),
                     is_here ? "; write ./ before a program of this folder" : "");
}

int StartFailure::exit_status() const {
  if (!in_exec) return kFailed;
  return error == ENOENT ? kNotFound : kCannotExecute;
}

Processes::Processes(std::vector<std::string> command, int size, const sigset_t& rank_signals)
    : command_(std::move(command)),
      size_(size),
      rank_signals_(rank_signals),
      launcher_(::getpid()) {}

core::Status Processes::prepare() {
  PLUMB_TRY(raise_descriptor_limit());
  // plumbrun may itself be a rank of another launcher's job.
  for (const char* name : core::kPlaceVariables) ::unsetenv(name);
  ::unsetenv(core::kJoinedVariable);
  // The ranks' orphans become plumbrun's children, so that it can wait until they are gone.
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  PLUMB_TRY(start_keeper());
  return open_pipe(failures_in_, failures_out_);
}

core::Status Processes::raise_descriptor_limit() {
  if (::getrlimit(RLIMIT_NOFILE, &rank_descriptors_) != 0) return core::system_failure("getrlimit");
  const rlim_t most = rank_descriptors_.rlim_max;
  const rlim_t needed = kDescriptorsPerRank * static_cast<rlim_t>(size_) + kOwnDescriptors;
  if (needed > most) {
    return core::fail(core::Code::limit,
                      "{} ranks need {} descriptors, and the limit is {}; start fewer or raise "
                      "`ulimit -Hn`",
                      size_, needed, most);
  }
  const rlimit raised{most, most};
  ::setrlimit(RLIMIT_NOFILE, &raised);  // If it fails, the call that runs out says so.
  return {};
}

core::Status Processes::start_keeper() {
  Descriptor watched;
  PLUMB_TRY(open_pipe(watched, lifeline_));
  PLUMB_LET(keeper, fork_process());
  if (keeper == 0) {
    sigset_t all;
    ::sigfillset(&all);
    ::sigprocmask(SIG_SETMASK, &all, nullptr);
    // Under another name, so that it outlives whoever kills plumbrun by name.
    ::prctl(PR_SET_NAME, "plumb-keeper");
    lifeline_ = {};
    char nothing = 0;
    while (::read(watched.get(), &nothing, 1) < 0 && errno == EINTR) {
    }
    ::kill(-::getpid(), SIGKILL);
    ::_exit(0);
  }
  if (::setpgid(keeper, keeper) != 0) return core::system_failure("setpgid");
  keeper_ = keeper;
  return {};
}

core::Result<RankChannels> Processes::start(int rank, const Processors& processors) {
  RankChannels mine;
  RankChannels theirs;
  // The rank's end comes first, to get the same low number in every rank.
  PLUMB_TRY(open_socket_pair(theirs.pmi, mine.pmi));
  PLUMB_TRY(open_pipe(mine.output, theirs.output));
  PLUMB_TRY(open_pipe(mine.errors, theirs.errors));
  PLUMB_LET(child, fork_process());
  if (child == 0) {
    const bool prepared = prepare_rank(rank, theirs, processors);
    const std::array<int, 2> failure{prepared ? execute(command_) : errno, prepared ? 1 : 0};
    const bool told = ::write(failures_out_.get(), failure.data(), sizeof failure) > 0;
    ::_exit(told ? kNotFound : kFailed);
  }
  ranks_.emplace(child, rank);
  return mine;
}

bool Processes::prepare_rank(int rank, const RankChannels& ends,
                             const Processors& processors) const {
  // This reaches even a rank that leaves the group.
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (::getppid() != launcher_) ::_exit(kFailed);
  if (rank == 0) leave_terminal();
  return ::setpgid(0, keeper_) == 0 && (rank == 0 || read_nothing()) &&
         ::dup2(ends.output.get(), STDOUT_FILENO) >= 0 &&
         ::dup2(ends.errors.get(), STDERR_FILENO) >= 0 &&
         ::fcntl(ends.pmi.get(), F_SETFD, 0) == 0 && set_number("PMI_FD", ends.pmi.get()) &&
         set_number("PMI_RANK", rank) && set_number("PMI_SIZE", size_) &&
         bind_to_processors(processors) && ::setrlimit(RLIMIT_NOFILE, &rank_descriptors_) == 0 &&
         ::sigprocmask(SIG_SETMASK, &rank_signals_, nullptr) == 0;
}

std::optional<StartFailure> Processes::await_starts() {
  failures_out_ = {};  // Each rank's copy closes at its exec.
  std::array<int, 2> failure{};
  if (::read(failures_in_.get(), failure.data(), sizeof failure) <= 0) return std::nullopt;
  return StartFailure{.error = failure[0], .in_exec = failure[1] != 0};
}

void Processes::signal(int number) const {
  if (keeper_ != 0) ::kill(-keeper_, number);
  for (const auto& [pid, rank] : ranks_) {
    // A wrapper such as timeout(1) moves to a group of its own.
    const pid_t group = ::getpgid(pid);
    if (group != keeper_) ::kill(group == pid ? -pid : pid, number);
  }
}

std::optional<RankExit> Processes::reap_one() {
  int wait_status = 0;
  for (pid_t pid = 0; (pid = ::waitpid(-1, &wait_status, WNOHANG)) > 0;) {
    if (const auto ended = ranks_.extract(pid)) return RankExit{ended.mapped(), wait_status};
  }
  return std::nullopt;
}

void Processes::kill_and_reap() {
  signal(SIGKILL);
  for (const auto& [pid, rank] : std::exchange(ranks_, {})) ::waitpid(pid, nullptr, 0);
  if (keeper_ == 0) return;
  while (::waitpid(-keeper_, nullptr, 0) > 0) {
  }
  keeper_ = 0;
}

}  // namespace plumb::run
