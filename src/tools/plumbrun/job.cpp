#include "tools/plumbrun/job.hpp"

#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstring>

#include "base/futex.hpp"
#include "tools/plumbrun/output.hpp"
#include "tools/plumbrun/pmi_server.hpp"
#include "tools/plumbrun/processes.hpp"

namespace plumb::run {
namespace {

using core::Clock;
using namespace std::chrono_literals;

// After a failure: time for the other ranks to give their own message, and then to obey SIGTERM.
constexpr auto kTimeToExplain = 200ms;
constexpr auto kTimeToTerminate = 400ms;
// After the last rank: time for the likes of a rank's `tee` to pass on the last of its output.
constexpr auto kTimeToDrain = 200ms;

// The ranks may catch these to save their work, for as long as they like. A second one kills them.
constexpr std::array kEndingSignals{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
constexpr std::array kOtherPassedSignals{SIGUSR1, SIGUSR2, SIGTSTP, SIGCONT};
// timeout(1) signals both its child and its group, which is one request and not two.
constexpr auto kSameSignalWithin = 200ms;

std::string name_signal(int number) {
  const char* const name = ::sigabbrev_np(number);
  return name == nullptr ? fmt::format("signal {}", number)
                         : fmt::format("signal {} (SIG{})", number, name);
}

// Blocks the signals that plumbrun handles, and gives the mask that it had.
sigset_t block_signals(sigset_t& handled) {
  ::sigemptyset(&handled);
  const auto add_unless_ignored = [&handled](int number) {  // As under nohup(1).
    struct sigaction action {};
    ::sigaction(number, nullptr, &action);
    if (action.sa_handler != SIG_IGN) ::sigaddset(&handled, number);
  };
  std::for_each(kEndingSignals.begin(), kEndingSignals.end(), add_unless_ignored);
  std::for_each(kOtherPassedSignals.begin(), kOtherPassedSignals.end(), add_unless_ignored);
  ::signal(SIGCHLD, SIG_DFL);  // If it is ignored, exit statuses are lost.
  ::sigaddset(&handled, SIGCHLD);
  sigset_t blocked = handled;
  ::sigaddset(&blocked, SIGPIPE);
  sigset_t before;
  ::sigprocmask(SIG_BLOCK, &blocked, &before);
  return before;
}

void die_of(int number) {
  sigset_t only;
  ::sigemptyset(&only);
  ::sigaddset(&only, number);
  ::pthread_sigmask(SIG_UNBLOCK, &only, nullptr);
  ::raise(number);
}

class Job {
 public:
  Job(const Options& options, int ranks)
      : options_(options),
        size_(ranks),
        output_(ranks, options.tag_output),
        processes_(options.command, ranks, block_signals(handled_)) {}

  int run() {
    if (options_.timeout) deadline_ = Clock::now() + *options_.timeout;
    const core::Status supervised = start_and_supervise();
    if (!supervised.ok()) fail_with({kFailed, std::string(supervised.message())});
    processes_.kill_and_reap();

    // Only a reader that does not read can hold plumbrun now, and any signal may end that.
    output_.stop();
    if (!output_.await_end(1s)) ::pthread_sigmask(SIG_UNBLOCK, &handled_, nullptr);
    const core::Status relayed = output_.finish();
    if (!relayed.ok()) failure_ = {kFailed, std::string(relayed.message())};
    if (!failure_) return 0;
    output_.report(failure_->message);
    // A shell stops its script only if the command died of the interrupt.
    if (failure_->exit_status == kSignalled + SIGINT && ending_signal_ == SIGINT) die_of(SIGINT);
    return failure_->exit_status;
  }

 private:
  enum class Stage : std::uint8_t { running, explaining, terminating, over };

  core::Status start_and_supervise() {
    PLUMB_TRY(processes_.prepare());
    PLUMB_LET(signals, core::Descriptor::from(::signalfd(-1, &handled_, SFD_CLOEXEC | SFD_NONBLOCK),
                                              "signalfd"));
    PLUMB_LET(binding, plan_binding(options_.bind_to, size_));
    pmi_.emplace(size_);
    for (int rank = 0; rank < size_; ++rank) {
      PLUMB_LET(channels, processes_.start(rank, binding[static_cast<std::size_t>(rank)]));
      pmi_->attach(rank, std::move(channels.pmi));
      output_.add(rank, STDOUT_FILENO, std::move(channels.output));
      output_.add(rank, STDERR_FILENO, std::move(channels.errors));
    }
    PLUMB_TRY(output_.start());
    if (const auto failed = processes_.await_starts()) {
      fail_with({failed->exit_status(), failed->describe(options_.command.front())});
      return {};
    }
    while (processes_.any_rank_runs() && stage_ != Stage::over) PLUMB_TRY(step(signals.get()));
    if (stage_ != Stage::over) output_.await_end(kTimeToDrain);
    return {};
  }

  core::Status step(int signals) {
    watched_.clear();
    for (int rank = 0; rank < size_; ++rank) watched_.push_back(pmi_->interest(rank));
    watched_.push_back({signals, POLLIN, 0});
    if (::poll(watched_.data(), watched_.size(), milliseconds_left()) < 0 && errno != EINTR) {
      return core::system_failure("poll");
    }
    for (int rank = 0; rank < size_; ++rank) {
      if (watched_[static_cast<std::size_t>(rank)].revents != 0) pmi_->serve(rank);
    }
    heed_pmi();
    signalfd_siginfo signal{};
    while (watched_.back().revents != 0 && ::read(signals, &signal, sizeof signal) > 0) {
      on_signal(static_cast<int>(signal.ssi_signo));
    }
    if (deadline_ && Clock::now() >= *deadline_) on_deadline();
    return {};
  }

  int milliseconds_left() const {
    if (!deadline_) return -1;
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(*deadline_ - Clock::now());
    return static_cast<int>(std::clamp<std::int64_t>(left.count(), 0, INT_MAX));
  }

  void on_signal(int number) {
    if (number == SIGCHLD) {
      while (const auto exit = processes_.reap_one()) on_exit(*exit);
      return;
    }
    if (std::find(kEndingSignals.begin(), kEndingSignals.end(), number) == kEndingSignals.end()) {
      processes_.signal(number);
      if (number == SIGTSTP) ::raise(SIGSTOP);
    } else if (ending_signal_ == 0) {
      ending_signal_ = number;
      signalled_at_ = Clock::now();
      processes_.signal(number);
      processes_.signal(SIGCONT);  // A stopped rank could not act on it.
    } else if (Clock::now() - signalled_at_ > kSameSignalWithin) {
      fail_with({kSignalled + number, fmt::format("killed the job on {}", name_signal(number))});
      stage_ = Stage::over;
    }
  }

  void on_exit(const RankExit& exit) {
    pmi_->take_last_words(exit.rank);
    heed_pmi();
    const int status = WIFEXITED(exit.wait_status) ? WEXITSTATUS(exit.wait_status) : 0;
    if (WIFSIGNALED(exit.wait_status)) {
      on_death(exit.rank, WTERMSIG(exit.wait_status));
    } else if (status != 0) {
      fail_with({status, fmt::format("rank {} exited with status {}", exit.rank, status)});
    } else if (pmi_->left_without_finalizing(exit.rank)) {
      fail_with({kFailed, fmt::format("rank {} exited without finalizing; call plumb_finalize or "
                                      "MPI_Finalize before it ends",
                                      exit.rank)});
    }
    pmi_->note_exit(exit.rank);
    heed_pmi();
  }

  void heed_pmi() {
    if (pmi_->failure()) fail_with(*pmi_->failure());
  }

  void on_death(int rank, int number) {
    RankFailure death{kSignalled + number,
                      fmt::format("rank {} was killed by {}", rank, name_signal(number))};
    // A killed rank's peers may notice, and exit or abort, before the kernel reports its death.
    if (stage_ == Stage::explaining && !blames_death_ && number != SIGABRT) failure_.reset();
    if (!failure_) blames_death_ = number != SIGABRT;
    fail_with(std::move(death));
  }

  void on_deadline() {
    if (stage_ == Stage::terminating) {
      stage_ = Stage::over;
      return;
    }
    if (stage_ == Stage::running) {
      failure_ = {kTimedOut, fmt::format("the job reached its time limit of {} s (--timeout)",
                                         std::chrono::duration<double>(*options_.timeout).count())};
    }
    processes_.signal(SIGTERM);
    processes_.signal(SIGCONT);
    stage_ = Stage::terminating;
    deadline_ = Clock::now() + kTimeToTerminate;
  }

  // The first failure ends the job and gives its exit status.
  void fail_with(RankFailure failure) {
    if (!failure_) failure_ = std::move(failure);
    if (stage_ != Stage::running) return;
    stage_ = Stage::explaining;
    deadline_ = Clock::now() + kTimeToExplain;
  }

  const Options& options_;
  int size_;
  sigset_t handled_{};
  OutputRelay output_;
  Processes processes_;
  std::optional<PmiServer> pmi_;
  std::vector<pollfd> watched_;
  Stage stage_ = Stage::running;
  std::optional<Clock::time_point> deadline_;  // Of the current stage.
  std::optional<RankFailure> failure_;
  bool blames_death_ = false;
  int ending_signal_ = 0;
  Clock::time_point signalled_at_;
};

}  // namespace

int run_job(const Options& options, int ranks) { return Job(options, ranks).run(); }

}  // namespace plumb::run
