#include "transports/cma/yama.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <fstream>
#include <string>

#include "base/blocked_signals.hpp"
#include "base/descriptor.hpp"

namespace plumb::core {

// glibc's other name for clone. TSan's wrapper of the usual one takes every child for a fork's.
extern "C" int unwrapped_clone(int (*body)(void*), void* stack, int flags, void* argument,
                               ...) __asm__("__clone");

namespace {

// In the other scopes PR_SET_PTRACER changes nothing.
bool yama_admits_by_descent() {
  int scope = 0;
  std::ifstream("/proc/sys/kernel/yama/ptrace_scope") >> scope;
  return scope == 1;
}

bool is_being_traced() {
  std::ifstream status("/proc/self/status");
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with("TracerPid:")) return !line.ends_with("\t0");
  }
  return false;
}

// Yama keeps one admitted process, or "any", and does not tell which. So a child tries: it is
// refused unless this process has admitted everyone, itself or one of its ancestors.
bool refuses_own_child() {
  // Reading this file takes the right to attach.
  const Descriptor file(::open("/proc/self/personality", O_RDONLY | O_CLOEXEC));
  if (!file) return false;
  const auto is_refused = [](void* fd) {
    char any = 0;
    const iovec room{&any, 1};
    return ::syscall(SYS_readv, *static_cast<int*>(fd), &room, 1) < 0 && errno == EPERM ? 1 : 0;
  };
  // As in posix_spawn, the child borrows this thread's memory, and copies none. Its end raises no
  // SIGCHLD, and the program's own waits do not see it.
  alignas(std::max_align_t) std::array<std::byte, 16 * 1024> stack;
  int fd = file.get();
  const BlockedSignals inherited;
  const pid_t child =
      unwrapped_clone(is_refused, stack.data() + stack.size(), CLONE_VM | CLONE_VFORK, &fd);
  int status = 0;
  return child > 0 && ::waitpid(child, &status, __WCLONE) == child && WIFEXITED(status) &&
         WEXITSTATUS(status) == 1;
}

}  // namespace

void admit_siblings() {
  const pid_t parent = ::getppid();
  // Every process descends from init.
  if (parent <= 1 || !yama_admits_by_descent() || is_being_traced() || !refuses_own_child()) return;
  ::prctl(PR_SET_PTRACER, static_cast<unsigned long>(parent), 0UL, 0UL, 0UL);
}

}  // namespace plumb::core
