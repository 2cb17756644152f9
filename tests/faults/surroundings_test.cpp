// Containers that refuse what plumb would like, and programs that do odd things around it.

#include <fcntl.h>
#include <gmock/gmock.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "tests/faults/injection.hpp"
#include "tests/faults/workload.hpp"

namespace plumb::test {
namespace {

template <std::size_t kSteps>
void filter_system_calls(std::array<sock_filter, kSteps> steps) {
  const sock_fprog program{steps.size(), steps.data()};
  ASSERT_EQ(::prctl(PR_SET_NO_NEW_PRIVS, 1UL, 0UL, 0UL, 0UL), 0);
  ASSERT_EQ(::prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program), 0);
}

// As Docker's profile did until 2021, and as Yama does from a ptrace_scope of 2.
void refuse_cross_memory_attach() {
  filter_system_calls<5>({{
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 2, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_writev, 1, 0),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
  }});
}

std::atomic<int> tracers_named = 0;

// Counts how often this process names its parent to Yama, and kills it if it names another.
void watch_for_tracers() {
  constexpr unsigned kLowHalf = std::endian::native == std::endian::little ? 0 : 4;
  const auto parent = static_cast<std::uint32_t>(::getppid());
  std::signal(SIGSYS, [](int) { ++tracers_named; });
  filter_system_calls<9>({{
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_prctl, 0, 6),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, args[0]) + kLowHalf),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, PR_SET_PTRACER, 0, 4),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, args[1]) + kLowHalf),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, parent, 1, 0),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRAP),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  }});
}

// What Yama answers a child that looks into this process, while nobody has been admitted.
void refuse_the_childs_read() {
  filter_system_calls<4>({{
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_readv, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  }});
}

// For this process alone.
void mount_privately(const char* type, const char* folder, const char* options) {
  ASSERT_EQ(::unshare(CLONE_NEWNS), 0) << "run this test under `unshare --map-root-user`";
  ASSERT_EQ(::mount("none", "/", nullptr, MS_REC | MS_PRIVATE, nullptr), 0);
  ASSERT_EQ(::mount(type, folder, type, MS_NOSUID | MS_NODEV | MS_NOEXEC, options), 0);
}

// Returns in a child that is process 1 of a new namespace. The parent passes on how it ends.
void enter_pid_namespace() {
  ASSERT_EQ(::unshare(CLONE_NEWPID), 0) << "run this test under `unshare --map-root-user`";
  int status = -1;
  if (const pid_t child = ::fork(); child != 0) {
    ::waitpid(child, &status, 0);
    ::_exit(status == 0 ? 0 : 1);
  }
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  mount_privately("proc", "/proc", nullptr);
}

void expect_fallback(const std::string& transports, const std::function<void(Rank&)>& obstruct,
                     const std::string& route) {
  const JobResult result = run_job({.transports = transports}, [&](Rank& rank) {
    obstruct(rank);
    rank.join();
    EXPECT_EQ(rank.transports_to((rank.me + 1) % rank.ranks), route);
    exercise(rank);
  });
  EXPECT_LE(std::count(result.errors.begin(), result.errors.end(), '\n'), 1) << result.errors;
}

TEST(Container, S26CrossMemoryAttachIsRefused) {
  expect_fallback(
      "", [](Rank&) { refuse_cross_memory_attach(); }, "shm");
  expect_fallback(
      "tcp,cma,self", [](Rank&) { refuse_cross_memory_attach(); }, "tcp");
}

TEST(Container, CrossMemoryAttachIsRefusedToOneRankOnly) {
  run_job({}, [](Rank& rank) {
    if (rank.me == 1) refuse_cross_memory_attach();
    rank.join();
    exercise(rank);
  });
}

// The kernel need not have Yama. If it has, the test's capabilities let it through.
void expect_tracers_named(int scope, bool admitted_before, int named) {
  run_job({.ranks = 2}, [&](Rank& rank) {
    mount_privately("tmpfs", "/proc/sys/kernel", "size=64k");
    std::filesystem::create_directory("/proc/sys/kernel/yama");
    std::ofstream("/proc/sys/kernel/yama/ptrace_scope") << scope << '\n';
    if (!admitted_before) refuse_the_childs_read();
    watch_for_tracers();
    std::signal(SIGCHLD, [](int) { std::abort(); });
    rank.join();
    EXPECT_EQ(tracers_named, named);
    EXPECT_EQ(::waitpid(-1, nullptr, __WALL | WNOHANG), -1) << "a child is left";
    EXPECT_EQ(rank.transports_to(1 - rank.me), "shm,cma");
  });
}

TEST(Yama, OnlyTheLaunchersDescendantsAreAdmitted) { expect_tracers_named(1, false, 1); }

TEST(Yama, WhatWasAdmittedBeforeStays) { expect_tracers_named(1, true, 0); }

TEST(Yama, NobodyIsAdmittedInOtherScopes) {
  for (const int scope : {0, 2, 3}) expect_tracers_named(scope, false, 0);
}

TEST(Container, ProcIsHidden) {
  expect_fallback(
      "", [](Rank&) { mount_privately("tmpfs", "/proc", "size=4k"); }, "cma,tcp");
}

TEST(Container, ProcIsHiddenFromOneRankOnly) {
  run_job({}, [](Rank& rank) {
    if (rank.me == 1) mount_privately("tmpfs", "/proc", "size=4k");
    rank.join();
    exercise(rank);
  });
}

TEST(Container, EachRankHasItsOwnPidNamespace) {
  expect_fallback(
      "", [](Rank&) { enter_pid_namespace(); }, "tcp");
}

// As `unshare --map-root-user` does.
void enter_user_namespace() {
  const std::string user = "0 " + std::to_string(::geteuid()) + " 1";
  ASSERT_EQ(::unshare(CLONE_NEWUSER), 0) << std::strerror(errno);
  ASSERT_TRUE(std::ofstream("/proc/self/uid_map") << user << std::flush);
}

// Windows of each kind that is mapped. Their owners are stopped while rank 0 writes to them.
void expect_mapped_windows(Rank& rank) {
  const std::int64_t mark = 41;
  std::array<void*, 3> bases{};
  std::array<plumb_window, 3> windows{};
  MUST(plumb_window_allocate(rank.team, sizeof mark, 0, nullptr, &bases[0], &windows[0]));
  MUST(plumb_window_allocate_shared(rank.team, sizeof mark, 0, nullptr, &bases[1], &windows[1]));
  MUST(plumb_alloc(sizeof mark, 0, nullptr, &bases[2]));
  MUST(plumb_window_create(rank.team, bases[2], sizeof mark, nullptr, &windows[2]));
  const auto put_everywhere = [&](std::int64_t value) {
    for (plumb_window window : windows) {
      MUST(plumb_lock_all(window, 0));
      for (int peer = 0; peer < rank.ranks; ++peer) {
        MUST(plumb_put(window, peer, 0, &value, sizeof value));
      }
      MUST(plumb_unlock_all(window));
    }
  };
  if (rank.me == 0) put_everywhere(0);  // A mapping may wait for its first use.
  rank.meet();
  if (rank.me == 0) {
    for (int peer = 1; peer < rank.ranks; ++peer) rank.stop(peer);
    put_everywhere(mark);
    for (int peer = 1; peer < rank.ranks; ++peer) rank.resume(peer);
  }
  MUST(plumb_barrier(rank.team));
  for (const void* base : bases) EXPECT_EQ(*static_cast<const std::int64_t*>(base), mark);
}

TEST(UserNamespaces, S41WindowsStayMapped) {
  for (const int first_apart : {0, 1, 2}) {
    const JobResult result = run_job({}, [&](Rank& rank) {
      if (rank.me >= first_apart) enter_user_namespace();
      rank.join();
      EXPECT_THAT(rank.transports_to((rank.me + 1) % rank.ranks), testing::StartsWith("shm"));
      expect_mapped_windows(rank);
      exercise(rank);
      MUST(plumb_team_free(&rank.team));
    });
    EXPECT_EQ(result.errors, "");
  }
}

TEST(UserNamespaces, AKilledRankIsNoticedAndAStoppedOneIsWaitedFor) {
  const JobPlan plan{
      .ranks = 2, .timeout = "2s", .deaths = 1, .stop_lasts = std::chrono::milliseconds(600)};
  run_job(plan, [](Rank& rank) {
    enter_user_namespace();
    rank.join();
    rank.meet();
    if (rank.me == 1) ::raise(SIGSTOP);
    MUST(plumb_barrier(rank.team));
    rank.meet();
    if (rank.me == 1) Rank::die();
    EXPECT_EQ(plumb_barrier(rank.team), PLUMB_ERR_PEER);
    EXPECT_THAT(plumb_last_error(), testing::HasSubstr("rank 1"));
  });
}

TEST(UserNamespaces, WithPidNamespacesLeaveTheJobToTcp) {
  const auto enter_both = [](Rank&) {
    enter_user_namespace();
    enter_pid_namespace();
  };
  expect_fallback("", enter_both, "tcp");
}

TEST(Container, S25ATinyDevShmDoesNotLimitWindowsAndStaysEmpty) {
  constexpr std::int64_t kBytes = std::int64_t{64} << 20;
  run_job({.ranks = 2}, [&](Rank& rank) {
    mount_privately("tmpfs", "/dev/shm", "size=1m");
    rank.join();
    void* base = nullptr;
    plumb_window window{};
    MUST(plumb_window_allocate_shared(rank.team, kBytes, 0, nullptr, &base, &window));
    std::memset(base, rank.me + 1, kBytes);
    MUST(plumb_barrier(rank.team));
    std::int64_t bytes = 0;
    MUST(plumb_window_segment(window, 1 - rank.me, &base, &bytes));
    EXPECT_EQ(static_cast<const char*>(base)[kBytes - 1], 2 - rank.me);

    struct statvfs usage {};
    ASSERT_EQ(::statvfs("/dev/shm", &usage), 0);
    EXPECT_EQ(usage.f_files - usage.f_ffree, 1) << "more than the folder itself";
  });
}

using Surroundings = EachTransportSet;

std::atomic<int> profiler_ticks = 0;

TEST_P(Surroundings, AProfilersTimerInterruptsEveryCall) {
  run_job({.transports = GetParam()}, [](Rank& rank) {
    struct sigaction action {};  // Without SA_RESTART.
    action.sa_handler = [](int) { ++profiler_ticks; };
    const itimerval often{{0, 150}, {0, 150}};
    ASSERT_EQ(::sigaction(SIGALRM, &action, nullptr), 0);
    ASSERT_EQ(::setitimer(ITIMER_REAL, &often, nullptr), 0);
    rank.join();
    for (int round = 0; round < 5; ++round) exercise(rank);
    MUST(plumb_team_free(&rank.team));
    EXPECT_GT(profiler_ticks, 0);
  });
}

TEST_P(Surroundings, ARankForksAndRunsCommands) {
  run_job({.transports = GetParam()}, [](Rank& rank) {
    rank.join();
    Cells cells;
    MUST(cells.make(rank, Flavor::created));
    // The fabrics' libraries pass on epoll descriptors of their own.
    const bool fabric = std::count(kFabricSets.begin(), kFabricSets.end(), GetParam()) != 0;
    const std::string ours = fabric ? "memfd:plumb" : "memfd:plumb|anon_inode";
    EXPECT_EQ(std::system(("! ls -l /proc/$$/fd | grep -E '" + ours + "'").c_str()), 0);
    int status = -1;
    const pid_t child = ::fork();
    if (child == 0) std::exit(0);  // With the exit handlers.
    ASSERT_EQ(::waitpid(child, &status, 0), child);
    EXPECT_EQ(status, 0);
    exercise(rank, cells);
    MUST(plumb_window_free(&cells.window));
  });
}

TEST_P(Surroundings, TheStandardStreamsAreClosed) {
  run_job({.transports = GetParam()}, [](Rank& rank) {
    const int output = ::dup(STDOUT_FILENO);
    for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) ::close(fd);
    rank.join();
    Cells cells;
    MUST(cells.make(rank, Flavor::allocated));
    exercise(rank, cells);
    // Between two meetings, when no connection is being made.
    rank.meet();
    const bool printed = ::write(STDOUT_FILENO, "x", 1) >= 0 || ::write(STDERR_FILENO, "x", 1) >= 0;
    const bool taken = ::fcntl(STDIN_FILENO, F_SETFL, O_NONBLOCK) == 0;
    ::dup2(output, STDOUT_FILENO);
    EXPECT_FALSE(printed || taken);
    exercise(rank);
  });
}

INSTANTIATE_TEST_SUITE_P(, Surroundings, testing::ValuesIn(kTransportSets), set_name);
INSTANTIATE_TEST_SUITE_P(Fabrics, Surroundings, testing::ValuesIn(kFabricSets), set_name);

TEST(Sockets, EveryReadAndWriteIsShortOrInterrupted) {
  run_job({.transports = "tcp,self"}, [](Rank& rank) {
    disturb_transfers();
    rank.join();
    exercise(rank);
    EXPECT_GT(disturbed_transfers(), 100);
  });
}

}  // namespace
}  // namespace plumb::test
