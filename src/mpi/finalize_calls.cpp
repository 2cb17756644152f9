// The end of MPI, in the world model and in the sessions model. The adapter starts at its first
// use, and ends with the last of the world and the sessions.

#include <unistd.h>

#include <atomic>
#include <cstdlib>

#include "mpi/datatypes.hpp"
#include "mpi/stand_ins.hpp"
#include "mpi/teams.hpp"
#include "mpi/windows.hpp"

namespace plumb::mpi {
namespace {

constinit std::atomic<int> open_sessions{0};

// Windows that the program never freed. It may still read their memory, so they last until exit.
struct AbandonedWindows {
  std::vector<std::unique_ptr<ServedWindow>> windows;
  pid_t owner = getpid();
};

AbandonedWindows& abandoned() {
  static auto& all = *new AbandonedWindows;
  return all;
}

// The agent must not run on while a fabric's library is unloaded.
void release_abandoned() {
  if (getpid() != abandoned().owner) return;  // A forked child has no agent to stop.
  abandoned().windows.clear();
  stop_runtime();
}

void end_adapter() {
  forget_datatypes();
  forget_teams();
  auto& kept = abandoned().windows;
  const bool release_is_arranged = !kept.empty();
  for (auto& window : remove_all_windows()) kept.push_back(std::move(window));
  if (kept.empty()) {
    stop_runtime();
  } else if (!release_is_arranged) {
    static_cast<void>(std::atexit(release_abandoned));
  }
}

// The host runs the program's callbacks as it ends, and libraries free their windows in those. So
// the adapter gives back what it holds of the host first, and stops working only afterwards.
template <class Host, class... Arguments>
int end_host(bool for_good, Host host, Arguments... arguments) {
  suspend_pooling();
  if (for_good) detach_runtime_from_host();
  const int code = host(arguments...);
  const bool ended = for_good && code == MPI_SUCCESS;
  resume_pooling(ended);
  if (ended) end_adapter();
  return code;
}

}  // namespace

PLUMB_ENTRY(Finalize, void) { return end_host(open_sessions == 0, PLUMB_HOST(Finalize)); }

// An adapter that was built for Open MPI 4 also runs under version 5, which has sessions.
#if defined(OPEN_MPI) && OMPI_MAJOR_VERSION < 5
using MPI_Session = struct Session*;
#define PLUMB_HOST_MAY_HAVE_SESSIONS
#elif defined(OPEN_MPI) || MPI_VERSION >= 4
#define PLUMB_HOST_MAY_HAVE_SESSIONS
#endif

#ifdef PLUMB_HOST_MAY_HAVE_SESSIONS

PLUMB_ENTRY(Session_init, MPI_Info info, MPI_Errhandler handler, MPI_Session* session) {
  const int code = PLUMB_HOST(Session_init)(info, handler, session);
  if (code == MPI_SUCCESS) ++open_sessions;
  return code;
}

PLUMB_ENTRY(Session_finalize, MPI_Session* session) {
  const bool last = --open_sessions == 0 && !world_is_open();
  const int code = end_host(last, PLUMB_HOST(Session_finalize), session);
  if (code != MPI_SUCCESS) ++open_sessions;
  return code;
}

#endif

}  // namespace plumb::mpi
